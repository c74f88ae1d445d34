#include "plugins/lib/compare/live_response.hpp"

#include "core/message/body_stream.hpp"
#include "net/loop/timer.hpp"
#include "plugins/lib/compare/reply.hpp"
#include "plugins/lib/content/streams.hpp"

namespace eddy::compare {

tap::capture unread_body(memory_account account) { return {make_payload(account, ""), 0, false}; }

future<void> take_in(http_response received, std::size_t keep, instant deadline, scheduler& loop,
                     tap::observation& into) {
  const auto& body = received.body;
  if (is_endless(received.status, body->content_type)) {
    into.response_body = unread_body(into.request.meta);
  } else if (!body->stream) {
    into.response_body = {body, body->bytes.size()};
  } else {
    const auto captured = std::make_shared<tap::capture>();
    bool late = false;
    net::timer limit{loop, [&] {
                       late = true;
                       body->stream->abort();
                     }};
    limit.set(deadline);
    auto reading = content::discard_body(tap::watch(body, keep, captured, into.request.meta));
    const auto read = co_await reading;
    if (!read) {
      into.failure = late ? error{fault::timeout, "the response did not end in time"}
                          : answer_failure(read.error());
      co_return;
    }
    into.response_body = *captured;
  }
  into.status = received.status;
  into.response_headers = std::move(received.headers);
}

archive::record record_of(const tap::observation& seen, const tap::record_settings& settings) {
  return archive::record::of(tap::document_of(seen, settings)).value();
}

}  // namespace eddy::compare
