#include "plugins/lib/http_server/identity_headers.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace eddy::guards {

void set_identity(std::span<const std::string> names, const header_block& values,
                  http_request& request) {
  const auto is_named = [&](std::string_view name) {
    return std::ranges::any_of(names, [&](const auto& one) { return may_pass_for(one, name); });
  };
  header_block headers;
  for (const auto& [name, content] : request.headers) {
    if (!equal_ignoring_case(name, "Connection")) {
      if (!is_named(name)) headers.add_trusted(name, content);
      continue;
    }
    // A header that Connection lists is not forwarded, so a caller could remove its identity.
    for (const auto option : split_list(content, ',')) {
      if (!is_named(option)) headers.add_trusted(name, option);
    }
  }
  for (const auto& [name, content] : values) {
    if (is_named(name)) headers.add_trusted(name, content);
  }
  request.headers = std::move(headers);
}

std::optional<std::string> check_identity_headers(std::span<const std::string> names) {
  for (const auto& name : names) {
    if (!is_token(name)) return '"' + name + "\" is not a header's name";
    if (is_hop_by_hop(name) || same_header(name, "Host") || same_header(name, "Content-Encoding")) {
      return name + " cannot carry a caller's identity";
    }
  }
  return std::nullopt;
}

}  // namespace eddy::guards
