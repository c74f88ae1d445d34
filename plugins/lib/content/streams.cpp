#include "plugins/lib/content/streams.hpp"

namespace eddy::content {

std::shared_ptr<const payload> streamed_like(const payload& original,
                                             std::shared_ptr<body_stream> stream) {
  auto body = std::make_shared<payload>();
  body->content_type = original.content_type;
  body->content_encoding = original.content_encoding;
  body->stream = std::move(stream);
  return body;
}

future<result<void>> discard_body(std::shared_ptr<const payload> streamed) {
  for (;;) {
    const auto next = co_await streamed->stream->read();
    if (!next) co_return fail(next.error());
    if (next->empty()) co_return result<void>{};
  }
}

}  // namespace eddy::content
