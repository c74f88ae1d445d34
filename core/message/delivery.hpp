#pragma once

#include <memory>
#include <optional>

#include "core/base/error.hpp"
#include "core/http/http_response.hpp"
#include "core/message/exchange.hpp"
#include "core/message/message.hpp"

namespace eddy {

namespace plugin {
class processor;
}  // namespace plugin

/// What the caller should get, once every output has the message.
struct response {
  batch messages;
  /// An upstream's status and end-to-end headers. Zero when the pipeline made the response.
  unsigned status = 0;
  header_block headers;
  std::optional<std::uint64_t> omitted_length;  ///< As in `http_response`.

  /// Wraps an upstream's response. Its one message has no metadata.
  static response from_upstream(http_response&& received);

  bool proxied() const { return status != 0; }

  /// The first message's body.
  const std::shared_ptr<const payload>& body() const { return messages.front().body(); }
};

/// Adds the response to one more batch of the same delivery.
void extend(std::optional<response>& so_far, std::optional<response> more);

/// Messages on their way through the pipeline. They are acknowledged together.
struct delivery {
  std::shared_ptr<const exchange> origin;
  batch messages;
  /// The latest response that was set on the way here.
  std::optional<response> answer;
  /// Whether the output that gets this is the last resort. It then retries temporary failures until
  /// it succeeds, and moves what it can never deliver to the dead letters.
  bool persistent = false;
  /// The batches after `messages`, once a processor has split them. A host hands its plugin one
  /// batch at a time.
  std::vector<batch> extra_batches;
  /// For messages that come back from the journal: the processor that put them there.
  const plugin::processor* resume_after = nullptr;

  /// Adds a batch after those that are here, unless it is empty.
  void add_batch(batch next);
  std::vector<batch> take_batches();
  /// Makes all batches one.
  void flatten();
};

/// How a delivery ended.
///
/// With both a failure and an answer, an upstream said no: the messages count as delivered if, and
/// only if, that very answer reaches a waiting caller.
struct outcome {
  std::optional<error> failure;
  std::optional<response> answer;

  bool failed_outright() const { return failure && !answer; }

  [[gnu::cold]] static outcome failed(error cause) { return {std::move(cause), std::nullopt}; }
};

/// Adds a branch's outcome to that of the branches before it in the config.
void merge(outcome& so_far, outcome&& branch);

inline error revoked_error() {
  return {fault::unavailable, "the input has taken the message back"};
}

/// Whether the input deals with this failure itself, so that it is no dead letter.
inline bool left_to_input(const error& cause, const exchange& origin) {
  return origin.keeps_failures || (origin.revoked() && !cause.permanent());
}

/// Whether a processor failed on it, and the config has not dealt with that.
inline bool has_unhandled_error(const message& one) {
  return one.error && !one.error_routed && one.meta.policy().reject_errored;
}

/// The error that stands in the way of delivering `messages`, if a processor failed on one.
inline const error* unhandled_error(const batch& messages) {
  for (const auto& one : messages) {
    if (has_unhandled_error(one)) return one.error.get();
  }
  return nullptr;
}

/// The failure of a flagged message. It is permanent, whatever failed: no retry clears a flag.
inline error as_permanent(error cause) {
  cause.marked_permanent = true;
  return cause;
}

}  // namespace eddy
