#include <array>

#include <unicode/uidna.h>

#include "core/base/regex.hpp"
#include "core/base/text.hpp"
#include "formats/schema/rules.hpp"

namespace eddy::json_schema {
namespace {

constexpr std::size_t longest_host_name = 253;

/// Applies one of ICU's conversions. Returns nothing if the name breaks an IDNA rule.
std::optional<std::string> converted_name(std::string_view name,
                                          decltype(uidna_nameToASCII_UTF8)& convert) {
  UErrorCode status = U_ZERO_ERROR;
  static const icu::LocalUIDNAPointer rules{uidna_openUTS46(
      UIDNA_USE_STD3_RULES | UIDNA_CHECK_BIDI | UIDNA_CHECK_CONTEXTJ | UIDNA_CHECK_CONTEXTO |
          UIDNA_NONTRANSITIONAL_TO_ASCII | UIDNA_NONTRANSITIONAL_TO_UNICODE,
      &status)};
  std::array<char, 4 * longest_host_name> out{};
  if (rules.isNull() || name.size() > out.size()) return std::nullopt;
  UIDNAInfo info = UIDNA_INFO_INITIALIZER;
  const auto size = convert(rules.getAlias(), name.data(), static_cast<std::int32_t>(name.size()),
                            out.data(), out.size(), &info, &status);
  if (status > U_ZERO_ERROR || info.errors != 0) return std::nullopt;
  return std::string{out.data(), static_cast<std::size_t>(size)};
}

/// ICU follows UTS 46, which allows symbols and a few letters that RFC 5892 does not.
bool has_only_idna_characters(std::string_view name) {
  static const RE2 other{
      R"([^\p{L}\p{Mn}\p{Mc}\p{Nd}.\x{b7}\x{375}\x{5f3}\x{5f4}\x{6fd}\x{6fe}\x{f0b}\x{200c}\x{200d})"
      R"(\x{3007}\x{30fb}-]|[\x{640}\x{7fa}\x{302e}\x{302f}\x{3031}-\x{3035}\x{303b}])"};
  return !partial_match(name, other);
}

}  // namespace

bool is_hostname(std::string_view text) {
  static const RE2 form{R"([[:alnum:]]([[:alnum:]-]{0,61}[[:alnum:]])?)"
                        R"((\.[[:alnum:]]([[:alnum:]-]{0,61}[[:alnum:]])?)*)"};
  if (text.size() > longest_host_name || !full_match(text, form)) return false;
  return std::ranges::all_of(split_list(text, '.'), [](std::string_view label) {
    if (!equal_ignoring_case(label.substr(0, 4), "xn--")) return true;
    const auto decoded = converted_name(label, uidna_nameToUnicodeUTF8);
    return decoded && has_only_idna_characters(*decoded);
  });
}

bool is_idn_hostname(std::string_view text) {
  const auto encoded = converted_name(text, uidna_nameToASCII_UTF8);
  return encoded && is_hostname(*encoded);
}

}  // namespace eddy::json_schema
