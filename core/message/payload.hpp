#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/usage_counter.hpp"
#include "core/http/header_block.hpp"
#include "core/message/exchange.hpp"

namespace eddy {

/// A body of up to this size is processed on its shard. Work on a larger one goes to a worker.
inline constexpr std::size_t small_body_bytes = std::size_t{64} << 10U;

class body_stream;

/// A body's bytes, with the two headers that say how to read them. Messages share it, immutable.
struct payload {
  std::string bytes;
  std::string content_type;
  std::string content_encoding;
  /// The body's share of `limits.max_buffered_bytes`.
  usage_counter::reservation memory;
  /// Set, in place of `bytes`, for a body that is still arriving.
  std::shared_ptr<body_stream> stream;
  /// Whether it is the null value of a Kafka record, and not merely empty.
  bool tombstone = false;
};

/// Wraps bytes that are already in memory. They count towards the budget, but are never refused.
std::shared_ptr<const payload> make_payload(const pipeline_policy& policy, std::string bytes,
                                            std::string content_type = {});

inline error budget_spent() {
  return {fault::unavailable, "the bodies in memory fill limits.max_buffered_bytes"};
}

/// Collects a body from outside, within `limits.max_body_bytes` and `limits.max_buffered_bytes`.
class payload_builder {
 public:
  /// Up to `guaranteed` bytes are accepted even when the shared budget is spent.
  explicit payload_builder(const pipeline_policy& policy, std::size_t guaranteed = 0);

  /// Takes Content-Type and Content-Encoding from the body's header.
  void describe(const header_block& headers);
  void describe(const payload& like);

  /// Reserves memory for the whole body, so that one that is too large is refused before it is
  /// read.
  result<void> reserve(std::size_t size);

  result<void> append(std::string_view bytes);

  std::size_t size() const { return body_->bytes.size(); }

  std::shared_ptr<payload> finish() { return std::move(body_); }

 private:
  std::size_t body_limit() const;

  const pipeline_policy* policy_;
  std::size_t guaranteed_;
  std::size_t reserved_ = 0;
  std::shared_ptr<payload> body_;
};

}  // namespace eddy
