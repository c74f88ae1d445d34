#include "plugins/lib/routes/redirect_output.hpp"

#include "core/http/host_name.hpp"
#include "plugins/lib/http_client/forwarding.hpp"

namespace eddy::routes {

void redirect_output::describe(config::spec<redirect_output>& spec) {
  spec.field("to", &redirect_output::to, "A URL, a path, or only `https://`.").required();
  spec.field("status", &redirect_output::status, "301, 302, 303, 307 or 308.");
  spec.require("status", "expected 301, 302, 303, 307 or 308", [](const redirect_output& s) {
    return (s.status >= 301 && s.status <= 303) || s.status == 307 || s.status == 308;
  });
}

plugin::output_traits redirect_output::traits() const {
  return {.needs = plugin::reading_if(to.path && to.path->reads_body()), .responds = true};
}

result<std::string> redirect_output::location(const batch& messages,
                                              const http_request& request) const {
  auto target = to.path ? to.path->expand(messages, 0) : request.target;
  if (!target) return target;
  if (to.path) *target = http::with_query_of(request, *target);
  // A browser reads `//name` as another host.
  if (to.server.empty()) target->replace(0, target->find_first_not_of("/\\"), "/");
  if (!to.server.ends_with('/')) return to.server + *target;
  const auto host = host_name_of(request.headers.find("Host").value_or(""));
  if (host.empty()) return fail(fault::invalid, "the Host header is missing");
  return to.server + std::string{host} + *target;
}

future<outcome> redirect_output::write(delivery job, const plugin::output_host& /*here*/) {
  const auto& request = job.origin->request;
  if (!request) co_return outcome{};
  auto url = location(job.messages, *request);
  if (!url) co_return outcome::failed(std::move(url.error()));
  response answer{{message{std::string{}, metadata{job.origin}}}, status};
  answer.headers.add("Location", *url);
  co_return outcome{std::nullopt, std::move(answer)};
}

}  // namespace eddy::routes

bool eddy::config::codec<eddy::routes::redirect_target>::read(const node& source,
                                                              routes::redirect_target& out,
                                                              context& ctx) {
  const auto& text = source.text;
  const auto scheme_end = text.starts_with('/') ? std::string::npos : text.find("://");
  const auto path_start = scheme_end == std::string::npos ? 0 : text.find('/', scheme_end + 3);
  out = {text.substr(0, path_start)};
  const auto server = net::parse_url(out.server.ends_with('/') ? out.server + "host" : out.server);
  if (out.server.empty() ? !text.starts_with('/')
                         : !server || server->target != "/" ||
                               out.server.find_first_of("$#") != std::string::npos) {
    return ctx.mismatch(source, "a URL with a fixed host, a path, or only https://");
  }
  if (path_start == std::string::npos) return true;
  auto path = source;
  path.text.erase(0, path_start);
  return config::read(path, out.path, ctx);
}
