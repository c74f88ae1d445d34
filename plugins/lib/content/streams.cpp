#include "plugins/lib/content/streams.hpp"

namespace eddy::content {

future<result<void>> discard_body(std::shared_ptr<const payload> streamed) {
  for (;;) {
    const auto next = co_await streamed->stream->read();
    if (!next) co_return fail(next.error());
    if (next->empty()) co_return result<void>{};
  }
}

}  // namespace eddy::content
