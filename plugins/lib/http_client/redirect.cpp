#include "plugins/lib/http_client/redirect.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "core/message/body_stream.hpp"

namespace eddy::http {
namespace {

/// Removes `.` and `..` segments (RFC 3986, 5.2.4). Boost.URL would also normalise percent escapes,
/// which breaks a signed URL.
std::string without_dot_segments(std::string_view target) {
  auto path = take_front(target, target.find('?'));
  std::string kept;
  while (!path.empty()) {
    const auto segment = take_front(path, path.find('/', 1));
    if (segment == "/.." && !kept.empty()) kept.erase(kept.rfind('/'));
    if (segment != "/." && segment != "/..") {
      kept += segment;
    } else if (path.empty()) {
      kept += '/';
    }
  }
  return kept.append(target);
}

/// Whether a header may go to another origin. This is an allow list, because a header of any name
/// may hold a credential.
bool may_cross_origins(std::string_view name) {
  constexpr std::array names{
      "Accept",           "Accept-Encoding", "Accept-Language", "Content-Encoding",
      "Content-Language", "Content-Type",    "Idempotency-Key", "Range",
      "User-Agent",       "X-Request-Id",    "traceparent",     "tracestate"};
  return std::ranges::any_of(names, [name](auto one) { return equal_ignoring_case(name, one); });
}

/// Whether a redirect means that the request is done and asks for a GET. A 303 does, and by
/// convention so does a 302 to a POST.
bool asks_for_get(unsigned status, std::string_view method) {
  if (method == "GET" || method == "HEAD") return false;
  return status == 303 || (status == 302 && method != "PUT" && method != "DELETE");
}

tl::unexpected<error> not_followed(const char* why) { return fail(fault::refused, why); }

}  // namespace

result<addressed_request> redirect_policy::follow(const addressed_request& sent,
                                                  const http_response& response,
                                                  unsigned followed) const {
  const auto& [from, request] = sent;
  if (scope == redirect_scope::none) return not_followed("follow_redirects is none");
  if (followed == max_redirects) return not_followed("it comes after 10 others");
  if (asks_for_get(response.status, request->method)) {
    return not_followed("it asks for a GET; if it means success, list it in successful_on");
  }
  const auto location = response.headers.find("Location").value_or("");
  auto to = resolve_reference({from, request->target}, location);
  if (location.empty() || !to) return not_followed("it has no http or https Location");
  if (const auto& stream = request->body->stream; stream && !stream->untouched()) {
    return not_followed("the body was streamed; set follow_redirects to hold it in memory");
  }

  // A Location that repeats the Host header of the request refers to the same server.
  const auto host = request->headers.find("Host").value_or(from.authority);
  if (to->server.secure == from.secure && equal_ignoring_case(to->server.authority, host)) {
    to->server = from;
  }
  const auto is_upstream = [this](const net::origin& server) {
    return std::ranges::any_of(upstreams,
                               [&](const auto& one) { return same_origin(one, server); });
  };
  const auto next = std::make_shared<net::upstream_request>(*request);
  next->target = std::move(to->target);
  next->being_sent = false;
  if (!same_origin(from, to->server) && !(is_upstream(from) && is_upstream(to->server))) {
    if (from.secure && !to->server.secure) return not_followed("it leads from https to http");
    const bool upgrades = !from.secure && to->server.secure &&
                          equal_ignoring_case(from.address.host, to->server.address.host);
    if (scope != redirect_scope::any && !upgrades) {
      return not_followed("it leads to another host or port, which needs follow_redirects: any");
    }
    if (bound_to_origin) return not_followed("it would take credentials to another origin");
    next->headers.remove_if([](const header& field) { return !may_cross_origins(field.name); });
    next->upgrade = false;
  }
  return addressed_request{std::move(to->server), next};
}

result<net::url> resolve_reference(const net::url& base, std::string_view reference) {
  std::string start;
  const auto base_path = std::string_view{base.target}.substr(0, base.target.find('?'));
  const auto mark = reference.find_first_of(":/?#");
  if (reference.starts_with("//")) {
    start = base.server.secure ? "https:" : "http:";
  } else if (mark == std::string_view::npos || reference[mark] != ':') {
    start = base.server.base_url();
    if (reference.empty() || reference.starts_with('#')) {
      start += base.target;
    } else if (reference.starts_with('?')) {
      start += base_path;
    } else if (!reference.starts_with('/')) {
      start += base_path.substr(0, base_path.rfind('/') + 1);
    }
  }
  auto resolved = net::parse_url(start.append(reference));
  if (resolved) resolved->target = without_dot_segments(resolved->target);
  return resolved;
}

bool same_origin(const net::origin& a, const net::origin& b) {
  return a.secure == b.secure && a.address.port == b.address.port &&
         equal_ignoring_case(a.address.host, b.address.host);
}

}  // namespace eddy::http
