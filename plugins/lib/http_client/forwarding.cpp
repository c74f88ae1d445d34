#include "plugins/lib/http_client/forwarding.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"
#include "core/http/changed_body.hpp"
#include "plugins/lib/callers/recorded_request.hpp"

namespace eddy::http {
namespace {

/// Normalises a header name, so that names that `same_header` treats as equal compare equal.
std::string folded_name(std::string_view name) {
  auto folded = ascii_lower(name);
  std::ranges::replace(folded, '_', '-');
  return folded;
}

bool could_spoof_extracted(std::string_view name, const owned_keys& owned,
                           const key_filter* own_extracts) {
  if (owned.extracted.empty()) return false;
  const auto key = canonical_header_name(name);
  return owned.is_extracted(key) &&
         (own_extracts == nullptr || !own_extracts->extracts_by_name(key));
}

std::optional<unsigned> hops_left(const http_request& request) {
  const std::string_view method = request.method;
  if (method != "TRACE" && method != "OPTIONS") return std::nullopt;
  return number_from<unsigned>(request.headers.find("Max-Forwards").value_or(""));
}

/// Consumes the first character of `raw` if it is `wanted`, plain or percent-encoded. Returns
/// whether it did.
bool take(std::string_view& raw, char wanted) {
  const auto written = raw.substr(0, raw.starts_with('%') ? 3 : 1);
  const std::string_view plain{&wanted, 1};
  if (written.size() == 1 ? written != plain : percent_decode(written) != plain) return false;
  raw.remove_prefix(written.size());
  return true;
}

void skip_parameters(std::string_view& raw) {
  if (raw.starts_with(';')) raw.remove_prefix(std::min(raw.find('/'), raw.size()));
}

/// Applies to `headers` the changes that mappings made to the matching metadata keys.
void apply_edits(const metadata& keys, header_block& headers) {
  header_block added;
  std::unordered_set<std::string> replaced;
  for (const auto& entry : keys.entries()) {
    if (entry.source != meta_source::pipeline || is_hop_by_hop(entry.key)) continue;
    if (!callers::spelled_as_header(entry.key) && !headers.find(entry.key)) continue;
    if (!entry.content.is_null())
      added.set(canonical_header_name(entry.key), to_text(entry.content));
    replaced.insert(folded_name(entry.key));
  }
  headers.remove_if(
      [&](const header& field) { return replaced.contains(folded_name(field.name)); });
  for (const auto& field : added) headers.add_trusted(field.name, field.value);
}

/// Appends `item` to a list header, merging repeated lines into one.
void extend_list(header_block& headers, std::string_view name, std::string_view item) {
  std::string list;
  for (const auto& field : headers) {
    if (equal_ignoring_case(field.name, name)) list.append(field.value).append(", ");
  }
  if (list.empty()) return headers.add(name, item);
  headers.set(name, list.append(item));
}

/// Returns the path, and the query with its question mark.
std::pair<std::string_view, std::string_view> split_target(std::string_view target) {
  const auto path = take_front(target, target.find('?'));
  return {path, target};
}

bool is_looping(const header_block& headers) {
  constexpr std::ptrdiff_t max_passes = 10;
  const auto hops = split_list(headers.find("Via").value_or(""), ',');
  return std::ranges::count_if(hops, [](auto hop) { return hop.ends_with(" eddy"); }) > max_passes;
}

}  // namespace

// Routes match a decoded path with repeated slashes merged, so the prefix must match the same way.
std::string without_prefix(std::string_view path, std::string_view prefix) {
  if (prefix.empty()) return std::string{path};
  auto rest = path;
  for (const auto segment : split_list(prefix, '/')) {
    bool starts_segment = false;
    for (skip_parameters(rest); take(rest, '/'); skip_parameters(rest)) starts_segment = true;
    if (!starts_segment || !std::ranges::all_of(segment, [&](char c) { return take(rest, c); })) {
      return std::string{path};
    }
  }
  skip_parameters(rest);
  if (rest.empty()) return {};
  return take(rest, '/') ? '/' + std::string{rest} : std::string{path};
}

std::string join_targets(std::string_view base, std::string_view rest) {
  auto [base_path, base_query] = split_target(base);
  const auto [path, query] = split_target(rest);
  if (!path.empty() && base_path.ends_with('/')) base_path.remove_suffix(1);

  std::string target;
  target.append(base_path).append(path).append(base_query);
  if (base_query.empty()) return target.append(query);
  return query.size() > 1 ? target.append("&").append(query.substr(1)) : target;
}

std::string with_query_of(const http_request& request, std::string_view target) {
  return join_targets(target, split_target(request.target).second);
}

std::string forwarded_target(std::string_view base, const http_request& request,
                             std::string_view strip_prefix) {
  if (strip_prefix.empty()) return join_targets(base, request.target);
  const auto [path, query] = split_target(request.target);
  return join_targets(base, without_prefix(path, strip_prefix).append(query));
}

result<header_block> forwarded_headers(const message& outgoing, const payload& body,
                                       std::span<const address_range> trusted_proxies,
                                       const key_filter* own_extracts) {
  const auto& origin = *outgoing.meta.origin();
  const auto& request = *origin.request;
  const bool via_proxy = !request.proxy_ip.empty();
  const bool trusted = via_proxy || is_within(request.remote_ip, trusted_proxies);
  const bool edited = outgoing.meta.edited();
  const bool same_body = !outgoing.rewritten && &body == outgoing.body().get();

  std::optional<header_block> without_options;
  if (request.headers.find("Connection")) {
    without_options.emplace(request.headers).remove_connection_options();
  }
  header_block headers;
  std::string_view host;
  // Few requests already have the proxy headers that are added below, and the rest skip the
  // lookups. A request from the journal never skips them, because the HTTP parser has not checked
  // it.
  bool may_have_proxy_headers = edited || !origin.caller_waits();
  for (const auto& [name, content] : without_options ? *without_options : request.headers) {
    if (equal_ignoring_case(name, "Host")) {
      host = content;
      continue;
    }
    const bool stale =
        !same_body && (is_digest_header(name) || equal_ignoring_case(name, "Content-Encoding"));
    if (stale || is_hop_by_hop(name) || (!trusted && is_forwarded_header(name))) continue;
    if (edited && outgoing.meta.header_removed(name)) continue;
    if (could_spoof_extracted(name, origin.policy->owned, own_extracts)) continue;
    may_have_proxy_headers |= ascii_lower(name.front()) == 'x' || equal_ignoring_case(name, "Via");
    // Many load balancers pass on whatever X-Real-Ip the client sent.
    const bool names_client = via_proxy && same_header(name, "X-Real-Ip");
    headers.add_trusted(name, names_client ? std::string_view{request.remote_ip} : content);
  }
  if (!same_body) describe_changed_body(body, headers);
  for (const auto& name : origin.policy->credentials.own) headers.remove(name);
  if (edited) apply_edits(outgoing.meta, headers);

  const auto wanted = [&](std::string_view name, std::string_view content) {
    return !content.empty() && !(edited && outgoing.meta.header_suppressed(name));
  };
  const auto extend = [&](std::string_view name, std::string_view item) {
    if (!wanted(name, item)) return;
    may_have_proxy_headers ? extend_list(headers, name, item) : headers.add_trusted(name, item);
  };
  const auto add_missing = [&](std::string_view name, std::string_view content) {
    if (wanted(name, content) && !(may_have_proxy_headers && headers.find(name)))
      headers.add_trusted(name, content);
  };
  extend("Via", request.http_1_0 ? "1.0 eddy" : "1.1 eddy");
  if (may_have_proxy_headers && is_looping(headers)) {
    return fail(fault::refused, "the request is being forwarded in a loop");
  }
  const auto& peer = via_proxy ? request.proxy_ip : request.remote_ip;
  if (peer != unix_peer) extend("X-Forwarded-For", peer);
  add_missing("X-Forwarded-Proto", request.tls ? "https" : "http");
  add_missing("X-Forwarded-Host", host);
  add_missing("X-Request-Id", origin.id.text());
  if (const auto hops = hops_left(request); hops > 0U) {
    headers.set("Max-Forwards", std::to_string(*hops - 1));
  }
  return headers;
}

bool is_forwarded_header(std::string_view name) {
  if (ascii_lower(name.front()) != 'x') return equal_ignoring_case(name, "Forwarded");
  const auto spelled = folded_name(name);
  return spelled.starts_with("x-forwarded-") || spelled == "x-real-ip";
}

bool is_final_recipient(const http_request& request) { return hops_left(request) == 0U; }

}  // namespace eddy::http
