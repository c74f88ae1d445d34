#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/async/scheduler.hpp"
#include "core/message/delivery.hpp"

/// What the tests of hosted plugins have in common.
namespace eddy::plugin::fakes {

using strings = std::vector<std::string>;

/// A scheduler whose timers fire only when the test says so.
class manual_scheduler final : public scheduler {
 public:
  void post(std::function<void()> task) override { task(); }
  void after(duration /*delay*/, std::function<void()> task) override {
    timers_.push_back(std::move(task));
  }
  executor& workers() override { return *this; }
  executor& blocking_pool() override { return *this; }

  bool has_timers() const { return !timers_.empty(); }

  /// Fires timers until none is left. `pause` reads the real clock and sets its timer again if it
  /// is woken early, so this lasts as long as the backoff: a tenth of a second for a first retry.
  void fire_timers() {
    while (has_timers()) fire_once();
  }

  /// Fires the timers that are set now, and not those that they set.
  void fire_once() {
    for (const auto& task : std::exchange(timers_, {})) task();
  }

 private:
  std::vector<std::function<void()>> timers_;
};

inline batch batch_of(const strings& bodies, const std::shared_ptr<const exchange>& origin) {
  batch messages;
  for (const auto& body : bodies) messages.emplace_back(body, metadata{origin});
  return messages;
}

/// Returns the bodies of a batch, joined with commas.
inline std::string text_of(const batch& messages) {
  std::string text;
  for (const auto& one : messages) {
    if (!text.empty()) text += ',';
    text += one.body()->bytes;
  }
  return text;
}

template <class T>
T result_of(future<T> done) {
  if (!done.ready()) throw std::logic_error{"the future is not ready"};
  return done.take();
}

}  // namespace eddy::plugin::fakes
