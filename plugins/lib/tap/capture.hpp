#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/message/body_stream.hpp"

namespace eddy::tap {

/// What was seen of a body.
struct capture {
  /// The body, or for one that streamed, its start.
  std::shared_ptr<const payload> seen;
  /// Its whole length as it was sent, as far as that is known.
  std::uint64_t size = 0;
  /// Whether `size` is all of it.
  bool size_known = true;

  bool compressed() const;
};

/// Called once, when a stream ends or is dropped. Its reader gets the end only after this, or the
/// error that this gives.
using stream_ending = std::function<future<result<void>>(std::optional<error> failure)>;

/// Stands in for `body`, and keeps up to `keep` bytes of it in `into` as they pass.
std::shared_ptr<const payload> watch(const std::shared_ptr<const payload>& body, std::size_t keep,
                                     const std::shared_ptr<capture>& into,
                                     const pipeline_policy& policy, stream_ending on_end = nullptr);

}  // namespace eddy::tap
