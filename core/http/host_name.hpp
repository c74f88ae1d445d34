#pragma once

#include <string_view>

namespace eddy {

/// Returns the name in a Host header, without the port or a final dot.
inline std::string_view host_name_of(std::string_view host) {
  if (host.starts_with('[')) return host.substr(0, host.find(']') + 1);
  host = host.substr(0, host.find(':'));
  if (host.ends_with('.')) host.remove_suffix(1);
  return host;
}

/// Whether a route's `host` takes this name. `*.example.com` takes subdomains at any depth. Both
/// must be in lower case.
inline bool host_matches(std::string_view pattern, std::string_view name) {
  return pattern.starts_with('*') ? name.ends_with(pattern.substr(1)) : name == pattern;
}

}  // namespace eddy
