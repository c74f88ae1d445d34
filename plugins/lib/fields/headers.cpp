#include "plugins/lib/fields/headers.hpp"

#include "core/base/text.hpp"
#include "core/encoding/charset.hpp"
#include "core/telemetry/log.hpp"

namespace eddy::fields {

void set_headers(const interpolated_map& headers, const batch& messages, header_block& out) {
  for (const auto& [name, pattern] : headers) {
    if (const auto text = pattern.evaluate(messages, 0)) {
      if (!is_hop_by_hop(name)) out.set(canonical_header_name(name), *text);
    } else {
      log::write(log::level::warn, "a response header was left out",
                 {{"header", name},
                  {"error", text.error().summary},
                  {"request_id", messages.front().meta.origin()->id.text()}});
    }
  }
}

void correct_charset(header_block& headers, const payload& changed) {
  const auto type = headers.find("Content-Type");
  if (!type || declares_other_charset(changed.content_type)) return;
  const auto label = corrected_content_type(*type, changed.bytes);
  if (label != *type) headers.set("Content-Type", label);
}

std::optional<std::string> check_header_names(const interpolated_map& headers) {
  for (const auto& [name, pattern] : headers) {
    if (!is_token(name))
      return "\"" + name + "\" is not a header's name; use letters, digits and -";
    if (is_hop_by_hop(name) && !equal_ignoring_case(name, "Proxy-Authorization") &&
        !equal_ignoring_case(name, "Connection")) {
      return name + " describes the connection, which eddy manages; remove it";
    }
  }
  return std::nullopt;
}

}  // namespace eddy::fields
