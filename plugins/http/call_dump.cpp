#include "plugins/http/call_dump.hpp"

#include "plugins/fields/log_levels.hpp"

namespace eddy::http {
namespace {

std::string dumped(const header_block& headers, const credential_names& credentials) {
  std::string text;
  for (const auto& [name, content] : headers) {
    const bool secret = credentials.contains(name) || credentials.appear_in_query(content);
    text.append(name).append(": ").append(secret ? "(hidden)" : content).append("\n");
  }
  return text;
}

std::string dumped(const payload& body) {
  constexpr std::size_t longest = 4096;
  return body.stream ? "(streamed)" : body.bytes.substr(0, longest);
}

}  // namespace

void call_dump::write(const net::origin& server, const net::upstream_request& request,
                      const http_response* answer, const exchange& origin,
                      const plugin::host& here) const {
  const auto& credentials = origin.rules->credentials;
  auto target = request.target;
  if (credentials.appear_in_query(target))
    target.replace(target.find('?'), target.size(), "?(hidden)");
  named_values fields{{"method", request.method},
                      {"url", server.text() + target},
                      {"request_headers", dumped(request.headers, credentials)},
                      {"request_body", dumped(*request.body)}};
  if (answer != nullptr) {
    fields.emplace_back("status", std::to_string(answer->status));
    fields.emplace_back("response_headers", dumped(answer->headers, credentials));
    fields.emplace_back("response_body", dumped(*answer->body));
  }
  here.log(level, "http request", &origin, std::move(fields));
}

}  // namespace eddy::http

bool eddy::config::codec<eddy::http::call_dump>::read(const node& source, http::call_dump& out,
                                                      context& ctx) {
  return (source.is_scalar() && source.text.empty()) || config::read(source, out.level, ctx);
}
