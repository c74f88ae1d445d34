#include "core/message/delivery.hpp"

#include <algorithm>
#include <iterator>

namespace eddy {
namespace {

/// Ranks failures for `merge`. A temporary failure outranks a permanent one, so that it is retried.
/// Both outrank one whose messages are already among the dead letters.
int urgency(const error& cause) {
  if (cause.set_aside) return 0;
  return cause.permanent() ? 1 : 2;
}

}  // namespace

response response::from_upstream(http_response&& received) {
  response made{{}, received.status, std::move(received.headers), received.omitted_length};
  made.messages.emplace_back(std::move(received.body), metadata{});
  return made;
}

void extend(std::optional<response>& so_far, std::optional<response> more) {
  if (!so_far) {
    so_far = std::move(more);
  } else if (more) {
    std::ranges::move(more->messages, std::back_inserter(so_far->messages));
  }
}

void delivery::add_batch(batch next) {
  if (messages.empty()) {
    messages = std::move(next);
  } else if (!next.empty()) {
    extra_batches.push_back(std::move(next));
  }
}

std::vector<batch> delivery::take_batches() {
  auto all = std::exchange(extra_batches, {});
  if (!messages.empty()) all.insert(all.begin(), std::exchange(messages, {}));
  return all;
}

void delivery::flatten() {
  for (auto& next : std::exchange(extra_batches, {})) {
    std::ranges::move(next, std::back_inserter(messages));
  }
}

void merge(outcome& so_far, outcome&& branch) {
  if (so_far.failed_outright()) {
    if (!branch.failed_outright()) return;
    const auto retry_after = std::max(so_far.failure->retry_after, branch.failure->retry_after);
    if (urgency(*branch.failure) > urgency(*so_far.failure)) so_far = std::move(branch);
    so_far.failure->retry_after = retry_after;
  } else if (so_far.failure && branch.answer) {
    so_far.answer.reset();  // The caller will not see the upstream's error response.
  } else if (branch.failure || branch.answer) {
    so_far = std::move(branch);
  }
}

}  // namespace eddy
