#include "net/http2/field_list.hpp"

#include <vector>

#include "core/base/text.hpp"

namespace eddy::net::http2 {

std::span<const nghttp2_nv> field_list(const outgoing_head& head, bool is_request) {
  thread_local std::vector<nghttp2_nv> all;
  all.clear();
  // nghttp2 copies the fields, and turns their names to lower case.
  const auto add = [](std::string_view name, std::string_view value) {
    const auto bytes = [](std::string_view text) {
      return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    // A value that never repeats would only push others out of the compression table.
    const bool unique = equal_ignoring_case(name, "X-Request-Id");
    all.push_back({bytes(name), bytes(value), name.size(), value.size(),
                   static_cast<std::uint8_t>(unique ? NGHTTP2_NV_FLAG_NO_INDEX : 0)});
  };
  for (const auto& [name, value] : head.pseudo) {
    if (!value.empty()) add(name, value);
  }
  for (const auto& [name, value] : head.headers) {
    if (is_hop_by_hop(name) || (is_request && equal_ignoring_case(name, "Host"))) continue;
    add(name, trim(value));
  }
  for (const auto& [name, value] : head.added) {
    if (!value.empty()) add(name, value);
  }
  return all;
}

}  // namespace eddy::net::http2
