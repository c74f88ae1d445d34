#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include <sys/epoll.h>

#include "core/base/file_descriptor.hpp"

namespace eddy::net {

class watched_descriptor;

/// Takes ownership of a descriptor that the system call `call` returned. Throws if the call failed.
file_descriptor opened(int descriptor, const char* call);

/// The epoll set of one event loop.
///
/// A descriptor stays registered between waits, so that waiting again needs no system call.
class poller {
 public:
  poller();

  /// Finds the descriptors that are ready.
  void collect(bool wait_for_one);
  /// Calls their `on_ready`.
  void dispatch();

 private:
  friend watched_descriptor;

  file_descriptor epoll_;
  std::array<epoll_event, 128> events_;
  /// The events that `dispatch` has not finished, starting with the current one.
  std::span<epoll_event> undelivered_;
};

enum class readiness : std::uint8_t { readable, writable, failed };

/// Owns a non-blocking descriptor, and calls back when it is ready.
class watched_descriptor {
 public:
  /// `on_ready` is never called after `close` or destruction, and may itself do either.
  watched_descriptor(poller& watcher, file_descriptor descriptor,
                     std::function<void(readiness)> on_ready);
  watched_descriptor(const watched_descriptor&) = delete;
  watched_descriptor& operator=(const watched_descriptor&) = delete;
  ~watched_descriptor() { close(); }

  /// Asks for one call of `on_ready`. Asking again before that call has no effect.
  void await(readiness wanted);

  void close();

  /// As `close`, for a descriptor that has a duplicate. epoll would go on reporting that.
  void unregister_and_close();
  int get() const { return descriptor_.get(); }

 private:
  friend poller;

  void register_for(std::uint32_t events);

  poller* poller_;
  file_descriptor descriptor_;
  std::function<void(readiness)> on_ready_;
  std::uint32_t awaited_ = 0;
  /// May include events that nobody awaits. They are unregistered only when one of them fires.
  std::uint32_t registered_ = 0;
};

}  // namespace eddy::net
