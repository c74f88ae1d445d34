#include "core/redaction/escaping.hpp"

#include <algorithm>
#include <array>

#include <boost/algorithm/string/replace.hpp>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"
#include "core/encoding/utf8.hpp"

namespace eddy::redaction {
namespace {

using boost::algorithm::replace_all_copy;

/// Copies one character as it is. An invalid escape gets this treatment, so that the rest of the
/// value is still read.
std::size_t take_literally(std::string_view raw, std::string& out) {
  out += raw.front();
  return 1;
}

std::optional<char32_t> hexadecimal(std::string_view raw, std::size_t from, std::size_t digits) {
  if (raw.size() < from + digits) return std::nullopt;
  return number_from<std::uint32_t>(raw.substr(from, digits), 16);
}

std::size_t decode_json_escape(std::string_view raw, std::string& out) {
  constexpr std::string_view letters = "\"\\/bfnrt";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
  if (raw.size() < 2) return take_literally(raw, out);
  if (const auto known = letters.find(raw[1]); known != std::string_view::npos) {
    out += meanings[known];
    return 2;
  }
  auto code = raw[1] == 'u' ? hexadecimal(raw, 2, 4) : std::nullopt;
  std::size_t length = 6;
  if (code && *code >> 10U == 0x36 && raw.substr(6).starts_with("\\u")) {
    if (const auto low = hexadecimal(raw, 8, 4); low && *low >> 10U == 0x37) {
      code = 0x10000 + ((*code & 0x3ffU) << 10U) + (*low & 0x3ffU);
      length = 12;
    }
  }
  if (!code || !utf8::is_code_point(*code)) return take_literally(raw, out);
  utf8::append(out, *code);
  return length;
}

std::size_t decode_percent_escape(std::string_view raw, std::string& out) {
  if (raw.front() == '+') return take_literally(" ", out);
  const auto byte = hexadecimal(raw, 1, 2);
  if (!byte) return take_literally(raw, out);
  out += static_cast<char>(*byte);
  return 3;
}

std::size_t decode_xml_reference(std::string_view raw, std::string& out) {
  using entity = std::pair<std::string_view, char>;
  constexpr auto entities = std::to_array<entity>(
      {{"&amp;", '&'}, {"&apos;", '\''}, {"&gt;", '>'}, {"&lt;", '<'}, {"&quot;", '"'}});
  for (const auto& [written, meaning] : entities) {
    if (!raw.starts_with(written)) continue;
    out += meaning;
    return written.size();
  }
  const auto end = raw.starts_with("&#") ? raw.find_first_of(";&", 2) : std::string_view::npos;
  if (end == std::string_view::npos || raw[end] != ';') return take_literally(raw, out);
  const auto digits = raw.substr(2, end - 2);
  const auto code = digits.starts_with('x') ? number_from<std::uint32_t>(digits.substr(1), 16)
                                            : number_from<std::uint32_t>(digits);
  if (!code || !utf8::is_code_point(*code)) return take_literally(raw, out);
  utf8::append(out, *code);
  return end + 1;
}

std::string encode_for_json(std::string_view text) {
  return replace_all_copy(replace_all_copy(std::string{text}, "\\", "\\\\"), "\"", "\\\"");
}

std::string encode_for_url(std::string_view text) { return percent_encode(text, "*"); }

std::string encode_for_xml(std::string_view text) {
  return replace_all_copy(std::string{text}, "&", "&amp;");
}

std::string encode_for_attribute(std::string_view text) {
  return replace_all_copy(encode_for_xml(text), "\"", "&quot;");
}

}  // namespace

const escaping no_escapes{"", take_literally, [](auto text) { return std::string{text}; }};
const escaping json_escapes{"\\", decode_json_escape, encode_for_json};
const escaping query_escapes{"%+", decode_percent_escape, encode_for_url};
const escaping path_escapes{"%", decode_percent_escape, encode_for_url};
const escaping xml_text_escapes{"&", decode_xml_reference, encode_for_xml};
const escaping xml_attribute_escapes{"&", decode_xml_reference, encode_for_attribute};

unescaped::unescaped(std::string_view raw, const escaping& how) : raw_{raw} {
  for (auto rest = raw; !rest.empty();) {
    const auto plain = std::ranges::find_first_of(rest, how.introducers) - rest.begin();
    if (marks_.empty() && plain == std::ssize(rest)) return;
    decoded_ += take_front(rest, static_cast<std::size_t>(plain));
    if (rest.empty()) return;
    rest.remove_prefix(how.decode(rest, decoded_));
    marks_.push_back({static_cast<std::uint32_t>(decoded_.size()),
                      static_cast<std::uint32_t>(raw.size() - rest.size())});
  }
}

std::size_t unescaped::raw_offset(std::size_t offset) const {
  const auto after = std::ranges::upper_bound(marks_, offset, {}, &mark::in_text);
  if (after == marks_.begin()) return offset;
  return std::prev(after)->in_raw + (offset - std::prev(after)->in_text);
}

std::string_view unescaped::raw_span(std::size_t offset, std::size_t size) const {
  const auto start = raw_offset(offset);
  return raw_.substr(start, raw_offset(offset + size) - start);
}

}  // namespace eddy::redaction
