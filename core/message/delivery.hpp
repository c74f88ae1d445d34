#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "core/async/backoff.hpp"
#include "core/base/error.hpp"
#include "core/http/http_response.hpp"
#include "core/message/exchange.hpp"
#include "core/message/lineage.hpp"
#include "core/message/message.hpp"
#include "core/message/receipts.hpp"

namespace eddy {

namespace plugin {
class processor;
}  // namespace plugin

/// The response that a pipeline has set for its caller. The caller gets it once every output has
/// the message. `net::make_reply` turns it into an `http_response`.
struct response {
  batch messages;
  /// The HTTP status, which `headers` go with. Zero if only a body was set, as by `sync_response`.
  unsigned status = 0;
  header_block headers;
  std::optional<std::uint64_t> omitted_length;  ///< As in `http_response`.

  /// Wraps an upstream's response. Its one message has no metadata.
  static response from_upstream(http_response&& received);

  bool proxied() const { return status != 0; }

  /// The first message's body.
  const std::shared_ptr<const payload>& body() const { return messages.front().body(); }
};

/// Appends the response to another batch of the same delivery. The first status and headers stay.
void extend(std::optional<response>& so_far, std::optional<response> more);

/// What the outputs around a delivery ask of the hosts that retry it. They outlive the delivery.
struct enclosing_terms {
  /// The gaps between retries, from a `retry`.
  const backoff* gaps = nullptr;
  /// Tells the failures that a `drop_on` wants back. Safe from any shard.
  const std::function<bool(const error&)>* takes = nullptr;
  /// Whether later branches of a sequential fan-out wait for this one. The fan-out then writes the
  /// dead letter, so that one letter stands for all the branches that lack the message.
  bool precedes_branches = false;

  auto operator<=>(const enclosing_terms&) const = default;
};

/// Messages on their way through the pipeline. They are acknowledged together.
struct delivery {
  std::shared_ptr<const exchange> origin;
  batch messages;
  /// The latest response that an earlier component has set.
  std::optional<response> answer;
  /// Whether an enclosing output, such as `fallback`, deals with a failure. The host of the output
  /// that gets this delivery then tries it once, and sets nothing aside.
  bool parent_recovers = false;
  /// Whether processors may have added, removed or moved messages since the delivery was sent.
  bool processed = false;
  /// The batches after `messages`, if a processor has split the batch. A host gives its plugin one
  /// batch at a time.
  std::vector<batch> extra_batches;
  /// For messages that are read back from the journal: the processor that stored them.
  const plugin::processor* resume_after = nullptr;
  enclosing_terms terms;
  /// They stand for the messages as sent, until an output's host has traced what became of those.
  eddy::receipts receipts;
  /// Set once it is `processed`, if each of several sent messages needs an outcome of its own.
  std::shared_ptr<eddy::lineage> lineage;
  /// The output that passed it on, if any. The observer nests the following steps in that output's.
  const plugin::identity* sent_by = nullptr;

  /// Returns an empty delivery that is sent on the same terms.
  delivery without_messages() const {
    return {.origin = origin,
            .parent_recovers = parent_recovers,
            .processed = processed,
            .terms = terms,
            .sent_by = sent_by};
  }

  /// Call it before each processor runs.
  void mark_processed() {
    const bool first = !std::exchange(processed, true);
    if (first && messages.size() > 1 && extra_batches.empty() && origin->fails_by_message()) {
      lineage = std::make_shared<eddy::lineage>(messages);
    }
  }

  /// Gives messages that share a `serial`, as the pieces of a split do, one each. It is the same
  /// in each delivery of a backlog entry, so a record of one message never stands for an equal one.
  void number_messages();

  /// Appends a batch, unless it is empty.
  void add_batch(batch next);
  std::vector<batch> take_batches();
  /// Joins all batches into `messages`.
  void flatten();
};

/// For each message of a batch, why it failed, or null if it was delivered.
using message_failures = std::vector<std::shared_ptr<const error>>;

/// How a delivery ended: with a failure, a response, both, or neither.
///
/// Both are set when an upstream responded with an error status. The messages then count as
/// delivered only if that same response reaches a waiting caller.
struct outcome {
  std::optional<error> failure;
  std::optional<response> answer;
  /// Empty if `failure` applies to all the messages.
  message_failures by_message;

  /// Whether it failed with no response to pass on.
  bool failed_outright() const { return failure && !answer; }

  [[gnu::cold]] static outcome failed(error cause) { return {std::move(cause), std::nullopt}; }

  /// Returns the outcome of a batch whose messages ended differently. Its `failure` is the one that
  /// most needs attention, and is empty if none failed.
  static outcome of_each(message_failures failures);
};

/// Returns the failure that most needs attention, with the longer Retry-After of the two.
std::shared_ptr<const error> more_urgent(std::shared_ptr<const error> first,
                                         std::shared_ptr<const error> second);

/// Combines the outcome of a fan-out's branch with that of the branches before it in the config.
void merge(outcome& so_far, outcome&& branch);

/// As `merge`, for branches that were all given the same messages. A message fails if any branch
/// failed it, and the others count as delivered.
void merge_by_message(outcome& so_far, outcome&& branch);

inline error revoked_error() {
  return {fault::unavailable, "the input has taken the message back"};
}

/// Whether a processor failed on the message, and the config has not handled that error.
inline bool has_unhandled_error(const message& one) {
  return one.error && !one.error_routed && one.meta.policy().reject_errored;
}

/// Returns the first unhandled error among `messages`, or null.
inline const error* unhandled_error(const batch& messages) {
  for (const auto& one : messages) {
    if (has_unhandled_error(one)) return one.error.get();
  }
  return nullptr;
}

/// The failure of a delivery that has an errored message. It is permanent whatever the cause, since
/// retrying an output never clears a message's error. Running the processor again may.
inline error as_permanent(error cause) {
  if (cause.mends_by_reprocessing()) cause.state = disposal::reprocess;
  cause.marked_permanent = true;
  return cause;
}

}  // namespace eddy
