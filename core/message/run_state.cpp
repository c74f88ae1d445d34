#include "core/message/run_state.hpp"

#include "core/message/file_stream.hpp"

namespace eddy {

bool run_state::on_settled(follow_up next) {
  const std::lock_guard lock{mutex_};
  if (!settled_) follow_ups_.push_back(std::move(next));
  return !settled_;
}

future<void> run_state::settle(bool delivered, scheduler& loop) {
  std::vector<follow_up> due;
  {
    const std::lock_guard lock{mutex_};
    settled_ = true;
    due.swap(follow_ups_);
  }
  std::vector<future<void>> running;
  running.reserve(due.size());
  for (const auto& next : due) running.push_back(next(delivered, loop));
  for (auto& one : running) co_await one;
}

void run_state::keep_output(const std::string& label, const batch& messages) {
  const std::lock_guard lock{mutex_};
  auto& kept = outputs_[label];
  for (const auto& one : messages) {
    if (!one.error) kept.push_back(one.body());
  }
}

std::map<std::string, run_state::bodies> run_state::outputs() const {
  const std::lock_guard lock{mutex_};
  return outputs_;
}

void run_state::publish(artifact file, bool supersedes) {
  const std::lock_guard lock{mutex_};
  if (supersedes) {
    std::erase_if(artifacts_, [&](const artifact& old) { return old.producer == file.producer; });
  }
  artifacts_.push_back(std::move(file));
}

std::vector<artifact> run_state::artifacts() const {
  const std::lock_guard lock{mutex_};
  return artifacts_;
}

void run_state::hold(std::shared_ptr<const void> thing) {
  const std::lock_guard lock{mutex_};
  held_.push_back(std::move(thing));
}

void run_state::set_whole_answer(const std::shared_ptr<const payload>& carried,
                                 std::shared_ptr<const payload> actual) {
  const std::lock_guard lock{mutex_};
  whole_answers_[carried] = std::move(actual);
}

void run_state::give_noted_bodies(batch& messages, scheduler& loop) const {
  if (whole_answer(messages.front().body())) messages.erase(messages.begin() + 1, messages.end());
  for (auto& one : messages) {
    if (auto actual = whole_answer(one.body())) one.set_body(std::move(actual));
    // A batching policy may have taken the request to another shard.
    if (auto* file = file_stream::of(one)) file->move_to(loop);
  }
}

std::shared_ptr<const payload> run_state::whole_answer(
    const std::shared_ptr<const payload>& carried) const {
  const std::lock_guard lock{mutex_};
  const auto found = whole_answers_.find(carried);
  return found != whole_answers_.end() ? found->second : nullptr;
}

}  // namespace eddy
