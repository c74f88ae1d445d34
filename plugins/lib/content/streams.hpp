#pragma once

#include <memory>

#include "core/message/body_stream.hpp"

/// Helpers for streamed bodies.
namespace eddy::content {

/// Reads a streamed body to its end, and keeps none of it.
future<result<void>> discard_body(std::shared_ptr<const payload> streamed);

}  // namespace eddy::content
