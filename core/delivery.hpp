#pragma once

#include <memory>
#include <optional>

#include "core/error.hpp"
#include "core/exchange.hpp"
#include "core/header_block.hpp"
#include "core/message.hpp"

namespace eddy {

/// What the caller should get, once every output has the message.
struct response {
  batch messages;
  /// An upstream's status and end-to-end headers. Zero when the pipeline made the response.
  unsigned status = 0;
  header_block headers;
  std::optional<std::uint64_t> omitted_length;  ///< As in `http_response`.

  bool relayed() const { return status != 0; }
};

/// Messages on their way through the pipeline. They are acknowledged together.
struct delivery {
  std::shared_ptr<const exchange> origin;
  batch messages;
  /// The latest response that was set on the way here.
  std::optional<response> answer;
  /// Whether the output that gets this is the last resort. It then retries temporary failures until
  /// it succeeds, and moves what it can never deliver to the dead letters.
  bool persistent = false;
};

/// How a delivery ended.
///
/// With both a failure and an answer, an upstream said no: the messages count as delivered if, and
/// only if, that very answer reaches a waiting caller.
struct outcome {
  std::optional<error> failure;
  std::optional<response> answer;

  [[gnu::cold]] static outcome failed(error cause) { return {std::move(cause), std::nullopt}; }
};

/// Whether a processor failed on it, and the config has not dealt with that.
inline bool is_blocked(const message& one) {
  return one.flag && !one.flag_routed && one.meta.rules().refuse_flagged;
}

/// The error that stands in the way of delivering `messages`, if a processor failed on one.
inline const error* blocking_flag(const batch& messages) {
  for (const auto& one : messages) {
    if (is_blocked(one)) return one.flag.get();
  }
  return nullptr;
}

/// The failure of a flagged message. It is permanent, whatever failed: no retry clears a flag.
inline error refusal_of(error flag) {
  flag.lasting = true;
  return flag;
}

}  // namespace eddy
