#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/http/header_block.hpp"
#include "core/message/memory_account.hpp"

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
  fair_budget::reservation memory;
  /// Set, in place of `bytes`, for a body that is still arriving.
  std::shared_ptr<body_stream> stream;
  /// Whether it is the null value of a Kafka record, and not merely empty.
  bool tombstone = false;
  /// The fields that followed the body on the wire, or null. A stream fills them in at its end.
  std::shared_ptr<const header_block> trailers;
};

/// Wraps bytes that are already in memory. They count towards the budget, but are never refused.
std::shared_ptr<const payload> make_payload(memory_account account, std::string bytes,
                                            std::string content_type = {});

/// Collects a body from outside, within `limits.max_body_bytes` and `limits.max_buffered_bytes`.
class payload_builder {
 public:
  /// Up to `guaranteed` bytes are accepted even when the shared budget is spent.
  explicit payload_builder(memory_account account, std::size_t guaranteed = 0);

  /// Takes Content-Type and Content-Encoding from the body's header.
  void describe(const header_block& headers);
  void describe(const payload& like);

  /// Notes the length that a sender has declared. It charges nothing, since the bytes may never
  /// come. It fails if such a body would not fit now, so that none of it need be read.
  result<void> expect(std::size_t size);

  /// Allocates and charges room for `size` bytes.
  result<void> reserve(std::size_t size);

  result<void> append(std::string_view bytes);

  /// As `append`, and empties `bytes`. The first piece of a body is moved instead of copied.
  result<void> take(std::string& bytes);

  std::size_t size() const { return body_->bytes.size(); }

  std::shared_ptr<payload> finish() { return std::move(body_); }

 private:
  std::size_t body_limit() const;
  error too_large(std::size_t size) const;
  /// Raises the charge to `size` bytes.
  result<void> charge(std::size_t size);

  memory_account account_;
  std::size_t guaranteed_;
  std::size_t expected_ = 0;
  std::size_t reserved_ = 0;
  std::shared_ptr<payload> body_;
};

}  // namespace eddy
