#include "plugins/lib/http_client/error_response.hpp"

#include <algorithm>
#include <ctime>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/encoding/utf8.hpp"
#include "core/message/body_stream.hpp"
#include "core/message/message.hpp"
#include "core/redaction/known_secrets.hpp"
#include "core/redaction/redactor.hpp"
#include "net/loop/timer.hpp"

namespace eddy::http {
namespace {

/// Parses a date in any of the three formats of RFC 9110, 5.6.7.
std::optional<std::time_t> parse_http_date(std::string_view text) {
  const std::string terminated{text};
  for (const auto* format : {"%a, %d %b %Y %T GMT", "%A, %d-%b-%y %T GMT", "%a %b %e %T %Y"}) {
    std::tm parts{};
    const auto* const rest = ::strptime(terminated.c_str(), format, &parts);
    if (rest != nullptr && *rest == '\0') return ::timegm(&parts);
  }
  return std::nullopt;
}

double seconds_to_wait(const header_block& headers) {
  const auto asked = headers.find("Retry-After").value_or("");
  if (const auto seconds = number_from<double>(asked)) return *seconds;
  const auto until = parse_http_date(asked);
  if (!until) return 0;
  // The server's clock may differ from ours.
  const auto now = parse_http_date(headers.find("Date").value_or(""));
  return std::difftime(*until, now.value_or(std::time(nullptr)));
}

/// Reads a streamed body until there is enough to quote, or until `deadline`.
future<std::shared_ptr<const payload>> read_start(std::shared_ptr<const payload> streamed,
                                                  scheduler& loop, instant deadline) {
  constexpr std::size_t enough = std::size_t{16} << 10U;
  const auto start = std::make_shared<payload>();
  start->content_type = streamed->content_type;
  start->content_encoding = streamed->content_encoding;
  net::timer limit{loop, [&] { streamed->stream->abort(); }};
  limit.set(deadline);
  while (start->bytes.size() < enough) {
    const auto piece = co_await streamed->stream->read();
    if (!piece || piece->empty()) break;
    start->bytes += *piece;
  }
  co_return start;
}

/// Returns the start of an error body with secrets masked, or an empty string if the body is not
/// text. eddy keeps no error text from a service except through this function.
std::string error_excerpt(const message& error_body, const net::upstream_request& sent) {
  constexpr std::size_t max_characters = 1000;
  constexpr std::size_t max_bytes = 8 * max_characters;
  const auto& policy = error_body.meta.policy();
  // A service may echo the credentials that it rejects.
  redaction::known_secrets secrets;
  for (const auto& [name, content] : sent.headers)
    secrets.add_header(name, content, policy.credentials);
  secrets.add_query(sent.target, policy.credentials);
  auto text = error_body.text_or_binary().value_or("");
  const auto without_secrets = secrets.take_masked(text, max_bytes, redaction::mask_text);
  text = without_secrets;
  // An error page's Content-Type is unreliable, so the redactor is given none.
  const redaction::redactor by_name{redaction::rules::none(), &policy.credentials, policy.limits};
  const auto masked = by_name.body(text, {});
  if (!masked) return {};
  if (*masked) text = **masked;
  constexpr std::string_view blanks = " \t\r\n";
  take_front(text, text.find_first_not_of(blanks));
  text = text.substr(0, text.find_last_not_of(blanks) + 1);
  const auto start = utf8::prefix(text, max_characters);
  if (!is_utf8(start)) return {};
  return concatenate({start, start.size() < text.size() ? "..." : ""});
}

}  // namespace

void set_retry_after(unsigned status, const header_block& headers, duration longest,
                     error& failure) {
  if (status != 429 && status != 503) return;
  using seconds = std::chrono::duration<double>;
  const auto most = std::clamp<seconds>(longest, {}, std::chrono::hours{24});
  failure.retry_after = std::chrono::ceil<decltype(failure.retry_after)>(
      std::clamp(seconds{seconds_to_wait(headers)}, {}, most));
}

future<void> quote_error_body(std::shared_ptr<const payload> body,
                              const net::upstream_request& sent, error& failure,
                              const pipeline_policy& policy, scheduler& loop, instant deadline) {
  if (body->stream) {
    // The status already decides the outcome, so do not wait long for a slow error page.
    constexpr std::chrono::milliseconds longest_wait{250};
    auto reading = read_start(body, loop, std::min(deadline, from_now(longest_wait)));
    body = co_await reading;
  }
  const auto with_policy = std::make_shared<exchange>();
  with_policy->policy = &policy;
  const message error_body{std::move(body), metadata{with_policy}};
  const auto text =
      co_await compute(loop, error_body.heavy(), [&] { return error_excerpt(error_body, sent); });
  if (!text.empty()) failure.sensitive = failure.summary + ": " + text;
}

}  // namespace eddy::http
