#include "net/http/url.hpp"

#include <algorithm>

#include <boost/url/authority_view.hpp>

#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"

namespace eddy::net {
namespace {

tl::unexpected<error> invalid(const char* why) { return fail(fault::invalid, why); }

/// Servlet containers and others route on a path without its `;parameters`.
void remove_parameters(std::string& path) {
  bool in_parameters = false;
  std::erase_if(path,
                [&](char c) { return in_parameters = c == ';' || (in_parameters && c != '/'); });
}

result<void> check_host(const http_request& request) {
  int count = 0;
  for (const auto& field : request.headers) {
    if (!equal_ignoring_case(field.name, "Host")) continue;
    if (++count > 1) return invalid("the Host header is repeated");
    if (!is_host(field.value)) return invalid("the Host header is not a host");
  }
  if (count == 0 && !request.http_1_0) return invalid("the Host header is missing");
  return {};
}

}  // namespace

bool is_host(std::string_view text) {
  if (text.starts_with('[')) return boost::urls::parse_authority(text).has_value();
  const auto name = text.substr(0, text.find(':'));
  const auto port = text.substr(std::min(name.size() + 1, text.size()));
  const auto in_name = [](char c) {
    return (c >= '0' && c <= '9') || ascii_lower(c) != ascii_upper(c) || c == '.' || c == '-' ||
           c == '_' || c == '~' || c == '%';
  };
  return std::ranges::all_of(name, in_name) &&
         std::ranges::all_of(port, [](char c) { return c >= '0' && c <= '9'; });
}

result<url> parse_url(std::string_view text) {
  url parsed;
  const auto scheme = text.substr(0, text.find("://"));
  parsed.server.secure = equal_ignoring_case(scheme, "https");
  parsed.server.h2c = equal_ignoring_case(scheme, "h2c");
  const bool known =
      parsed.server.secure || parsed.server.h2c || equal_ignoring_case(scheme, "http");
  if (scheme == text || !known) {
    return invalid("a URL must start with http:// or https://, or with h2c:// for HTTP/2");
  }
  text = text.substr(0, text.find('#')).substr(scheme.size() + 3);

  const auto written = text.substr(0, text.find_first_of("/?"));
  const auto authority = boost::urls::parse_authority(written);
  if (!authority || authority->encoded_host().empty()) return invalid("the URL has no valid host");
  const bool names_port = !authority->port().empty();
  if (names_port && authority->port_number() == 0) {
    return invalid("the URL's port is not between 1 and 65535");
  }
  const std::uint16_t usual_port = parsed.server.secure ? 443 : 80;
  parsed.server.address = {authority->host_address(),
                           names_port ? authority->port_number() : usual_port};
  parsed.server.authority = std::string_view{authority->encoded_host_and_port()};
  if (authority->has_userinfo()) parsed.userinfo = authority->user() + ':' + authority->password();

  text.remove_prefix(written.size());
  parsed.target = text.starts_with('/') ? "" : "/";
  parsed.target += percent_encode(text, "!$%&'()*+,/:;=?@[]");
  return parsed;
}

bool has_dot_segment(std::string_view path) {
  for (auto dot = path.find('.'); dot != std::string_view::npos; dot = path.find('.', dot + 1)) {
    if (dot != 0 && path[dot - 1] != '/' && path[dot - 1] != '\\') continue;
    const auto segment = path.substr(dot, path.find_first_of("/\\;", dot) - dot);
    if (segment == "." || segment == "..") return true;
  }
  return false;
}

result<void> normalise_target(http_request& request) {
  if (auto host = check_host(request); !host) return host;
  auto& target = request.target;
  if (target == "*" && request.method == "OPTIONS") {
    request.path = target;
    return {};
  }
  if (target.find('#') != std::string_view::npos)
    return invalid("the request target has a fragment");
  if (!target.starts_with('/')) {
    auto absolute = parse_url(target);
    if (!absolute || absolute->server.h2c) {
      return invalid("the request target is neither a path nor an http URL");
    }
    if (absolute->userinfo) return invalid("the request target has a user name");
    request.headers.set("Host", absolute->server.authority);
    target = std::move(absolute->target);
  }

  auto& path = request.path;
  path.assign(target, 0, target.find('?'));
  // Many servers read a backslash as a slash.
  if (path.find('\\') != std::string::npos) return invalid("the path has a backslash");
  if (path.find(';') != std::string::npos) {
    if (has_dot_segment(percent_decode(path).value_or("")))
      return invalid("the path has a . or .. segment");
    remove_parameters(path);
  }
  if (path.find('%') != std::string_view::npos) {
    auto decoded = percent_decode(path);
    if (!decoded || decoded->find('\0') != std::string_view::npos)
      return invalid("the path has a bad % escape");
    path = std::move(*decoded);
  }
  if (has_dot_segment(path)) return invalid("the path has a . or .. segment");
  const auto both_slashes = [](char a, char b) { return a == '/' && b == '/'; };
  path.erase(std::ranges::unique(path, both_slashes).begin(), path.end());
  return {};
}

}  // namespace eddy::net
