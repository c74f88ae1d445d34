#include "plugins/lib/content/streams.hpp"

#include "core/message/streamed_body.hpp"

namespace eddy::content {

std::shared_ptr<const payload> streamed_like(const payload& original,
                                             std::shared_ptr<body_stream> stream) {
  return streamed_body(std::move(stream), original.content_type, original.content_encoding);
}

future<result<void>> discard_body(std::shared_ptr<const payload> streamed) {
  for (;;) {
    const auto next = co_await streamed->stream->read();
    if (!next) co_return fail(next.error());
    if (next->empty()) co_return result<void>{};
  }
}

}  // namespace eddy::content
