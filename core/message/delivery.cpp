#include "core/message/delivery.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <tuple>

#include <xxhash.h>

namespace eddy {
namespace {

/// Ranks failures. One that may still succeed outranks a permanent one, so that it is retried. All
/// outrank one whose messages are already among the dead letters.
int urgency(const error& cause) {
  switch (cause.state) {
    case disposal::set_aside:
      return 0;
    case disposal::open:
      if (cause.permanent()) return 1;
      return cause.untried ? 4 : 5;
    case disposal::reprocess:
      return 2;
    case disposal::deferred:
      return 3;
  }
  return 0;
}

}  // namespace

std::shared_ptr<const error> more_urgent(std::shared_ptr<const error> first,
                                         std::shared_ptr<const error> second) {
  if (!first || !second) return first ? first : second;
  if (urgency(*second) > urgency(*first)) first.swap(second);
  if (first->retry_after >= second->retry_after) return first;
  auto delayed = std::make_shared<error>(*first);
  delayed->retry_after = second->retry_after;
  return delayed;
}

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

void delivery::number_messages() {
  if (messages.size() < 2 && extra_batches.empty()) return;
  // A batch may hold several requests, and a serial must not depend on which those are.
  using key = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>;
  struct siblings {
    message* first;
    std::uint64_t count = 0;
  };
  const auto derive = [](message& one, std::uint64_t ordinal) {
    const std::array parts{one.serial, ordinal};
    one.serial = XXH3_64bits(parts.data(), sizeof parts);
  };
  std::map<key, siblings> seen;
  const auto number = [&](batch& all) {
    for (auto& one : all) {
      const auto id = one.meta.origin() != nullptr ? one.meta.origin()->id : origin->id;
      auto& [first, count] =
          seen.try_emplace({id.issuer, id.serial, one.serial}, siblings{&one}).first->second;
      if (count == 1) derive(*first, 0);
      if (count != 0) derive(one, count);
      ++count;
    }
  };
  number(messages);
  std::ranges::for_each(extra_batches, number);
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

outcome outcome::of_each(message_failures failures) {
  const error* worst = nullptr;
  decltype(error::retry_after) retry_after{};
  for (const auto& cause : failures) {
    if (!cause) continue;
    if (worst == nullptr || urgency(*cause) > urgency(*worst)) worst = cause.get();
    retry_after = std::max(retry_after, cause->retry_after);
  }
  if (worst == nullptr) return {};
  outcome whole{*worst, std::nullopt, std::move(failures)};
  whole.failure->retry_after = retry_after;
  return whole;
}

void merge(outcome& so_far, outcome&& branch) {
  // A message that one branch has may have failed in another.
  branch.by_message.clear();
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

void merge_by_message(outcome& so_far, outcome&& branch) {
  auto failures = std::exchange(so_far.by_message, {});
  if (!so_far.failure) {
    failures = std::move(branch.by_message);
  } else if (branch.failure) {
    // An outcome without a result for each message has failed them all.
    if (branch.by_message.size() != failures.size()) failures.clear();
    for (std::size_t i = 0; i < failures.size(); ++i) {
      failures[i] = more_urgent(std::move(failures[i]), std::move(branch.by_message[i]));
    }
  }
  merge(so_far, std::move(branch));
  so_far.by_message = std::move(failures);
}

}  // namespace eddy
