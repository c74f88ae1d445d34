#pragma once

#include "core/base/file_descriptor.hpp"
#include "formats/byte_reader.hpp"

namespace eddy::scanning {

/// Interrupts a `descriptor_reader` that blocks on another thread. Once fired, it stays fired.
class stop_signal {
 public:
  stop_signal();

  void fire() const;
  int descriptor() const { return event_.get(); }

 private:
  file_descriptor event_;
};

/// Reads a file or a pipe, with blocking calls.
class descriptor_reader final : public formats::byte_reader {
 public:
  /// Thrown when `stop` has fired, or when a read would block and `may_wait` is false.
  struct interrupted {};

  /// Does not take ownership of `fd`.
  explicit descriptor_reader(int fd) : fd_{fd} {}

  const stop_signal* stop = nullptr;
  bool may_wait = true;

 private:
  std::size_t produce(std::span<char> buffer) override;

  int fd_;
};

}  // namespace eddy::scanning
