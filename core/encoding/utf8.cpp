#include "core/encoding/utf8.hpp"

#include <iterator>

#include <boost/locale/utf.hpp>

namespace eddy::utf8 {

using traits = boost::locale::utf::utf_traits<char>;

char32_t detail::take_wide(std::string_view& text) {
  const auto* next = text.begin();
  const auto code = traits::decode(next, text.end());
  const bool valid = is_code_point(code);
  text.remove_prefix(valid ? static_cast<std::size_t>(next - text.begin()) : 1);
  return valid ? code : invalid;
}

std::string_view prefix(std::string_view text, std::size_t count) {
  auto rest = text;
  for (; count > 0 && !rest.empty(); --count) take(rest);
  return text.substr(0, text.size() - rest.size());
}

void append(std::string& text, char32_t code) { traits::encode(code, std::back_inserter(text)); }

}  // namespace eddy::utf8
