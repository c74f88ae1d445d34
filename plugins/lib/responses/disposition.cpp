#include "plugins/lib/responses/disposition.hpp"

#include "bloblang/unicode.hpp"
#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"

namespace eddy::responses {
namespace {

std::string_view base_name(std::string_view path) {
  const auto name = trim(path.substr(path.find_last_of("/\\") + 1));
  return name.find_first_not_of('.') == std::string_view::npos ? std::string_view{} : name;
}

/// Whether a character is a control, or a direction mark that can make `gpj.exe` look like
/// `exe.jpg`.
bool is_invisible(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string attachment_disposition(std::string_view name, std::string_view fallback) {
  name = base_name(name);
  if (name.empty()) name = base_name(fallback);
  if (name.empty()) name = "download";
  // File systems allow no longer name. Keep the end, which has the extension.
  constexpr std::size_t longest = 255;
  if (name.size() > longest) name.remove_prefix(name.size() - longest);

  std::string exact;
  std::string plain;
  for (const auto letter : bloblang::characters{name}) {
    const auto kept = !letter.valid() || is_invisible(letter.code) ? "_" : letter.text;
    exact += kept;
    // Browsers disagree about escapes within the quotes, and some percent-decode there.
    plain += kept.size() > 1 || kept == "\"" || kept == "%" ? "_" : kept;
  }
  auto header = "attachment; filename=\"" + plain + "\"";
  if (plain != exact) header += "; filename*=UTF-8''" + percent_encode(exact);
  return header;
}

}  // namespace eddy::responses
