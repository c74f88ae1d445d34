#include "core/message/deferred_bodies.hpp"

#include "core/message/file_stream.hpp"

namespace eddy {

void deferred_bodies::add(const std::shared_ptr<const payload>& placeholder,
                          std::shared_ptr<const payload> actual) {
  const std::lock_guard lock{mutex_};
  actual_[placeholder] = std::move(actual);
}

void deferred_bodies::resolve(batch& messages, scheduler& loop) const {
  if (find(messages.front().body())) messages.erase(messages.begin() + 1, messages.end());
  for (auto& one : messages) {
    if (auto actual = find(one.body())) one.set_body(std::move(actual));
    // A batching policy may have moved the request to another shard.
    if (auto* file = file_stream::of(one)) file->move_to(loop);
  }
}

std::shared_ptr<const payload> deferred_bodies::find(
    const std::shared_ptr<const payload>& placeholder) const {
  const std::lock_guard lock{mutex_};
  const auto found = actual_.find(placeholder);
  return found != actual_.end() ? found->second : nullptr;
}

}  // namespace eddy
