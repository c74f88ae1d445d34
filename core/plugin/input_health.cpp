#include "core/plugin/input_health.hpp"

namespace eddy::plugin {
namespace {

constexpr metrics::family input_up{"eddy_input_up", metrics::kind::gauge,
                                   "1 while an input can read from its server."};

}  // namespace

void input_health::open(const host& here, bool must_connect) {
  const std::lock_guard lock{mutex_};
  up_ = here.meter(input_up);
  up_.set(must_connect ? 0 : 1);
  if (must_connect) state_.failure = "it has not connected yet";
}

void input_health::report_working(const host& here) {
  const std::lock_guard lock{mutex_};
  state_ = {std::nullopt, true};
  up_.set(1);
  if (std::exchange(logged_failure_, false)) here.log(log::level::info, "the input can read again");
}

void input_health::report_failure(const std::string& reason, const host& here) {
  const std::lock_guard lock{mutex_};
  up_.set(0);
  if (std::exchange(state_.failure, reason) == reason) return;
  logged_failure_ = true;
  here.log(log::level::error, "the input cannot read", nullptr, {{"error", reason}});
}

input_health::state input_health::current() const {
  const std::lock_guard lock{mutex_};
  return state_;
}

}  // namespace eddy::plugin
