#include "net/http/upstream_request.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "core/base/text.hpp"
#include "net/http/url.hpp"

namespace eddy::net {

result<std::optional<std::string_view>> upstream_request::checked_host() const {
  const auto is_blank = [](unsigned char c) { return c <= ' ' || c == 0x7f; };
  if (!is_token(method) || target.empty() || std::ranges::any_of(target, is_blank)) {
    return fail(fault::processing, "the request's method or target is not valid in HTTP");
  }
  const auto host = headers.find("Host");
  if (!host) return host;
  if (!is_host(trim(*host))) return fail(fault::processing, "the Host to send is not a host");
  return trim(*host);
}

header_block upstream_request::trailers(const pipeline_policy& policy) const {
  if (!may_have_trailers() || body->trailers->empty()) return {};
  std::set<std::string, std::less<>> reserved{"host", "authorization", "cookie", "content-type",
                                              "content-encoding"};
  for (const auto& field : headers) reserved.insert(loose_header_name(field.name));
  for (const auto& name : policy.identity_headers) reserved.insert(loose_header_name(name));
  for (const auto& name : policy.credentials.own) reserved.insert(loose_header_name(name));
  auto kept = *body->trailers;
  kept.remove_if([&](const header& field) {
    const auto name = loose_header_name(field.name);
    return reserved.contains(name) || is_forwarded_header(name);
  });
  return kept;
}

tl::unexpected<call_failure> call_failed(fault kind, std::string why, call_failure::stage when) {
  return tl::unexpected{call_failure{{kind, std::move(why)}, when}};
}

std::optional<call_failure> cancellation_of(const call_options& options, awaiting what) {
  if (what == awaiting::upload && clock::now() >= options.deadline()) {
    return call_failure{{fault::too_slow, "the request's body did not arrive in time"},
                        call_failure::stage::own_side};
  }
  if (options.cancelled == nullptr || !options.cancelled->fired()) return std::nullopt;
  // A caller that timed out is gone because of the server, unless the server was waiting for it.
  if (what == awaiting::server && clock::now() >= options.deadline()) {
    return call_failure{{fault::timeout, "no response in time"}};
  }
  return call_failure{{fault::unavailable, "the caller is gone"}, call_failure::stage::own_side};
}

}  // namespace eddy::net
