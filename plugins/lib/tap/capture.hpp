#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/message/body_stream.hpp"

namespace eddy::tap {

/// The part of a request or response body that a `tap` has captured.
struct capture {
  /// The whole body, or the first bytes of a streamed body.
  std::shared_ptr<const payload> seen;
  /// The body's length on the wire, as far as it is known.
  std::uint64_t size = 0;
  /// Whether `size` is the final length.
  bool size_known = true;

  bool compressed() const;
};

/// Called once, when a stream ends or is dropped. The stream's reader sees the end only after this
/// completes. If this fails, the reader gets the error instead.
using stream_end_handler = std::function<future<result<void>>(std::optional<error> failure)>;

/// Wraps the streamed `body`, and copies its first `keep` bytes to `into` as they are read.
std::shared_ptr<const payload> watch(const std::shared_ptr<const payload>& body, std::size_t keep,
                                     const std::shared_ptr<capture>& into, memory_account account,
                                     stream_end_handler on_end = nullptr);

}  // namespace eddy::tap
