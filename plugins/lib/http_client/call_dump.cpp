#include "plugins/lib/http_client/call_dump.hpp"

#include "core/redaction/redactor.hpp"
#include "plugins/lib/fields/log_levels.hpp"

namespace eddy::http {
namespace {

std::string dump_text(const header_block& headers, const redaction::redactor& redactor) {
  std::string text;
  for (const auto& [name, content] : headers) {
    const auto masked = redactor.header(name, content);
    text.append(name).append(": ").append(masked ? *masked : content).append("\n");
  }
  return text;
}

std::string dump_text(const payload& body, const redaction::redactor& redactor) {
  constexpr std::size_t longest = 4096;
  if (body.stream) return "(streamed)";
  if (!body.content_encoding.empty()) return "(encoded)";
  const auto start = std::string_view{body.bytes}.substr(0, longest);
  const auto masked = redactor.body(start, body.content_type);
  return masked ? masked->value_or(std::string{start}) : "(unreadable)";
}

}  // namespace

void call_dump::write(const net::origin& server, const net::upstream_request& request,
                      const http_response* response, const exchange& origin,
                      const plugin::host& here) const {
  const redaction::redactor redactor{redaction::rules::none(), &origin.policy->credentials,
                                     origin.policy->limits};
  const auto target = redactor.url(request.target).value_or(request.target);
  named_values fields{{"method", request.method},
                      {"url", server.text() + target},
                      {"request_headers", dump_text(request.headers, redactor)},
                      {"request_body", dump_text(*request.body, redactor)}};
  if (response != nullptr) {
    fields.emplace_back("status", std::to_string(response->status));
    fields.emplace_back("response_headers", dump_text(response->headers, redactor));
    fields.emplace_back("response_body", dump_text(*response->body, redactor));
  }
  here.log(level, "http request", &origin, std::move(fields));
}

}  // namespace eddy::http

bool eddy::config::codec<eddy::http::call_dump>::read(const node& source, http::call_dump& out,
                                                      context& ctx) {
  return (source.is_scalar() && source.text.empty()) || config::read(source, out.level, ctx);
}
