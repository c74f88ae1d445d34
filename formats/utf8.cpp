#include "formats/utf8.hpp"

#include <iterator>

#include <boost/locale/utf.hpp>

namespace eddy::utf8 {

using traits = boost::locale::utf::utf_traits<char>;

char32_t take(std::string_view& text) {
  const auto* next = text.begin();
  const auto code = traits::decode(next, text.end());
  const bool valid = boost::locale::utf::is_valid_codepoint(code);
  text.remove_prefix(valid ? static_cast<std::size_t>(next - text.begin()) : 1);
  return valid ? code : invalid;
}

void append(std::string& text, char32_t code) { traits::encode(code, std::back_inserter(text)); }

}  // namespace eddy::utf8
