#include "core/message/completion_hooks.hpp"

namespace eddy {

bool completion_hooks::add(hook next) {
  const std::lock_guard lock{mutex_};
  if (!has_run_) hooks_.push_back(std::move(next));
  return !has_run_;
}

future<void> completion_hooks::run(bool delivered, scheduler& loop) {
  std::vector<hook> due;
  {
    const std::lock_guard lock{mutex_};
    has_run_ = true;
    due.swap(hooks_);
  }
  std::vector<future<void>> running;
  running.reserve(due.size());
  for (const auto& next : due) running.push_back(next(delivered, loop));
  for (auto& one : running) co_await one;
}

void completion_hooks::keep_alive(std::shared_ptr<const void> resource) {
  const std::lock_guard lock{mutex_};
  resources_.push_back(std::move(resource));
}

}  // namespace eddy
