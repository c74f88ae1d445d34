#pragma once

#include <memory>
#include <string>

#include "core/message/body_stream.hpp"

namespace eddy {

/// Returns a body of this type whose bytes come from `stream`.
inline std::shared_ptr<const payload> streamed_body(std::shared_ptr<body_stream> stream,
                                                    std::string content_type,
                                                    std::string content_encoding = {}) {
  auto body = std::make_shared<payload>("", std::move(content_type), std::move(content_encoding));
  body->stream = std::move(stream);
  return body;
}

/// Returns a body that is described as `original` is, and whose bytes come from `stream`.
inline std::shared_ptr<const payload> streamed_like(const payload& original,
                                                    std::shared_ptr<body_stream> stream) {
  auto body = std::make_shared<payload>("", original.content_type, original.content_encoding);
  body->stream = std::move(stream);
  body->trailers = original.trailers;
  return body;
}

}  // namespace eddy
