#include "bloblang/unicode.hpp"

#include <clocale>
#include <cwctype>
#include <stdexcept>

namespace eddy::bloblang {
namespace {

/// Returns a locale with the C library's Unicode tables.
locale_t unicode_locale() {
  static auto* const locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (locale == nullptr) throw std::runtime_error{"the C.UTF-8 locale is not installed"};
  return locale;
}

}  // namespace

char32_t to_upper(char32_t code) { return towupper_l(code, unicode_locale()); }

char32_t to_lower(char32_t code) { return towlower_l(code, unicode_locale()); }

bool is_alphanumeric(char32_t code) { return iswalnum_l(code, unicode_locale()) != 0; }

bool is_printable(char32_t code) {
  return code == ' ' || (iswprint_l(code, unicode_locale()) != 0 && !is_space(code));
}

bool is_space(char32_t code) {
  // The C library leaves out these four, which Unicode counts as white space.
  return iswspace_l(code, unicode_locale()) != 0 || code == 0x85 || code == 0xa0 ||
         code == 0x2007 || code == 0x202f;
}

}  // namespace eddy::bloblang
