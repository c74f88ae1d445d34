#include "app/archive/original_request.hpp"

#include <algorithm>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/redaction/redactor.hpp"

namespace eddy::app {
namespace {

bool has_mask(std::string_view text) {
  return text.find(redaction::mask_text) != std::string_view::npos;
}

/// A record has `\xEB` for a byte that is not UTF-8, and also for those four characters.
bool has_escaped_byte(std::string_view text) {
  const auto at = text.find("\\x");
  return at != std::string_view::npos && number_from<unsigned>(text.substr(at + 2, 2), 16) >= 0x80U;
}

bool is_restored(std::string_view before, std::string_view after) {
  return after != before && !has_mask(after);
}

}  // namespace

header_block headers_to_resend(const archive::record& one) {
  auto headers = one.request().headers();
  headers.remove_if([&](const header& field) {
    return is_hop_by_hop(field.name) || same_header(field.name, "Host") ||
           same_header(field.name, "Content-Length") || same_header(field.name, "Expect") ||
           (is_digest_header(field.name) && !one.request()["body_wire_encoding"].is_null());
  });
  return headers;
}

std::vector<std::string> missing_parts(const archive::record& stored,
                                       const archive::record& edited) {
  constexpr std::string_view headers = "request.headers.";
  const auto before = stored.request();
  const auto after = edited.request();
  auto missing = stored.redacted_in("request");
  for (const auto& field : before["headers"].members()) {
    // Version 1 does not list what it hides.
    const auto text = field.content.text();
    if ((has_mask(text) && stored["version"].is_null()) || has_escaped_byte(text)) {
      missing.push_back(concatenate({headers, field.key()}));
    }
  }
  std::erase_if(missing, [&](std::string_view part) {
    if (part.starts_with(headers)) {
      part.remove_prefix(headers.size());
      return is_restored(before.header(part), after.header(part));
    }
    if (part.starts_with("request.target")) return is_restored(stored.target(), edited.target());
    return part.starts_with("request.body") &&
           is_restored(before.body().value_or(""), after.body().value_or(""));
  });
  const bool is_cut = !after.body_is_whole();
  if (is_cut && std::ranges::count(missing, "request.body") == 0)
    missing.emplace_back("request.body");
  return missing;
}

}  // namespace eddy::app
