#include "net/http2/field_list.hpp"

#include <vector>

#include "core/base/text.hpp"

namespace eddy::net::http2 {
namespace {

void add_field(std::vector<nghttp2_nv>& list, const header& field, nghttp2_nv_flag flag) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  // Filled in place, since a copy would have to wait for each of these small writes.
  list.emplace_back() = {bytes(field.name), bytes(field.value), field.name.size(),
                         field.value.size(), static_cast<std::uint8_t>(flag)};
}

}  // namespace

std::span<const nghttp2_nv> field_list(const outgoing_head& head, bool is_request) {
  thread_local std::vector<nghttp2_nv> reused;
  auto& all = reused;
  all.clear();
  const auto add_own = [&all](std::initializer_list<header> fields) {
    for (const auto& field : fields) {
      if (!field.value.empty()) add_field(all, field, NGHTTP2_NV_FLAG_NO_COPY_NAME);
    }
  };
  add_own(head.pseudo);
  // nghttp2 copies these names, and turns them to lower case.
  for (const auto& [name, value] : head.headers) {
    if (is_hop_by_hop(name) || (is_request && equal_ignoring_case(name, "Host"))) continue;
    // A value that never repeats would only push others out of the compression table.
    const bool unique = equal_ignoring_case(name, "X-Request-Id");
    add_field(all, {name, trim(value)}, unique ? NGHTTP2_NV_FLAG_NO_INDEX : NGHTTP2_NV_FLAG_NONE);
  }
  add_own(head.added);
  return all;
}

}  // namespace eddy::net::http2
