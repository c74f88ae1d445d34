#pragma once

#include <memory>

#include "core/message/body_stream.hpp"

/// Helpers for streamed bodies.
namespace eddy::content {

/// Returns a body with the type and encoding of `original`, whose bytes come from `stream`.
std::shared_ptr<const payload> streamed_like(const payload& original,
                                             std::shared_ptr<body_stream> stream);

/// Reads a streamed body to its end, and keeps none of it.
future<result<void>> discard_body(std::shared_ptr<const payload> streamed);

}  // namespace eddy::content
