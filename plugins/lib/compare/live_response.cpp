#include "plugins/lib/compare/live_response.hpp"

#include "core/message/body_stream.hpp"
#include "net/loop/timer.hpp"
#include "plugins/lib/content/streams.hpp"
#include "plugins/lib/tap/recorded_body.hpp"

namespace eddy::compare {

tap::capture unread_body(memory_account account) { return {make_payload(account, ""), 0, false}; }

future<result<tap::capture>> read_body(const http_response& received, std::size_t keep,
                                       instant deadline, scheduler& loop, memory_account account) {
  const auto& body = received.body;
  if (is_endless(received.status, body->content_type)) co_return unread_body(account);
  if (!body->stream) co_return tap::capture{body, body->bytes.size()};
  const auto captured = std::make_shared<tap::capture>();
  bool late = false;
  net::timer limit{loop, [&] {
                     late = true;
                     body->stream->abort();
                   }};
  limit.set(deadline);
  auto reading = content::discard_body(tap::watch(body, keep, captured, account));
  const auto read = co_await reading;
  if (read) co_return *captured;
  co_return fail(late ? error{fault::timeout, "the response did not end in time"}
                      : answer_failure(read.error()));
}

void observe(http_response received, result<tap::capture> body, tap::observation& into) {
  if (!body) {
    into.failure = std::move(body.error());
    return;
  }
  into.status = received.status;
  into.response_headers = std::move(received.headers);
  into.response_body = std::move(*body);
}

archive::record record_of(const tap::observation& seen, const tap::record_settings& settings) {
  return archive::record::of(tap::document_of(seen, settings)).value();
}

reply reply_of(const tap::observation& seen, const tap::record_settings& settings,
               const std::vector<std::string>& headers, const redaction::known_secrets& secrets,
               const named_values& replaced) {
  auto made = reply::of(record_of(seen, settings), headers, secrets, replaced);
  made.is_live = true;
  const auto& body = seen.response_body;
  if (!made.responded || made.body_form != reply::form::unreadable || body.compressed() ||
      !body.size_known || body.size != body.seen->bytes.size() ||
      body.size > settings.max_body.value_or(tap::default_max_body) ||
      is_endless(seen.status, body.seen->content_type)) {
    return made;
  }
  made.set_digest_of(body.seen->bytes);
  return made;
}

}  // namespace eddy::compare
