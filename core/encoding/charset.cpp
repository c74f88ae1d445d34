#include "core/encoding/charset.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <utility>

#include <fmt/core.h>
#include <iconv.h>

#include "core/base/regex.hpp"
#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"
#include "core/encoding/utf8.hpp"

namespace eddy {
namespace {

/// Returns the charset parameter as a view into `content_type`.
std::string_view charset_parameter(std::string_view content_type) {
  // Every JSON body comes through here, and nearly all have one of these two forms.
  if (content_type.find(';') == std::string_view::npos) return {};
  static const RE2 parameter{R"((?i);\s*charset="?([\w.:-]+))", RE2::Latin1};
  for (const std::string_view usual :
       {"application/json; charset=utf-8", "application/json;charset=utf-8"}) {
    if (equal_ignoring_case(content_type, usual)) return content_type.substr(usual.find('=') + 1);
  }
  re2::StringPiece name;
  partial_match(content_type, parameter, &name);
  return {name.data(), name.size()};
}

/// The encoding that an XML declaration names, as a view into `text`.
std::string_view xml_encoding(std::string_view text) {
  if (!text.starts_with("<?xml")) return {};
  static const RE2 declaration{R"(^<\?xml\s(?:[^>]*?\s)?encoding\s*=\s*["']([\w.:-]+))",
                               RE2::Latin1};
  re2::StringPiece name;
  partial_match(text, declaration, &name);
  return {name.data(), name.size()};
}

std::string with_replaced(std::string_view whole, std::string_view part, std::string_view other) {
  const auto at = static_cast<std::size_t>(part.data() - whole.data());
  return concatenate({whole.substr(0, at), other, whole.substr(at + part.size())});
}

/// Whether text under this label needs no converting. `file --mime` labels other data `binary`.
bool is_read_as_utf8(std::string_view charset) {
  constexpr std::array<std::string_view, 6> names{"",         "utf-8", "utf8",
                                                  "us-ascii", "ascii", "binary"};
  return std::ranges::any_of(names, [&](auto name) { return equal_ignoring_case(charset, name); });
}

/// Whether the type is never that of a text.
bool is_binary_type(std::string_view lower_type) {
  constexpr std::array<std::string_view, 6> starts{"image/", "audio/",          "video/",
                                                   "font/",  "application/pdf", "application/zip"};
  return std::ranges::any_of(starts, [&](auto start) { return lower_type.starts_with(start); }) &&
         lower_type.find("+xml") == std::string_view::npos;
}

/// Returns true for binary types. Some servers add their default charset to every type.
bool ignores_charset(std::string_view content_type) {
  static const RE2 opaque{
      R"((?i)^[\w-]+/(?:x-|vnd\.(?:google\.|apache\.)?)?(?:octet-stream|binary|gzip|zip|zlib|zstd|)"
      R"(bzip2?|xz|7z|rar|tar|compress|protobuf|grpc|msgpack|cbor|avro|parquet|thrift|wasm|java-|)"
      R"(pkcs|pkix|msword|ms-excel|ms-powerpoint|openxmlformats|oasis\.opendocument)[^+;]*(?:;|$))",
      RE2::Latin1};
  return is_binary_type(ascii_lower(content_type)) || partial_match(content_type, opaque);
}

bool is_form(std::string_view content_type) {
  constexpr std::string_view form = "application/x-www-form-urlencoded";
  return equal_ignoring_case(content_type.substr(0, form.size()), form);
}

/// Returns the bytes that the charset applies to: for a form, the percent-decoded bytes.
std::string unescaped(std::string_view content_type, std::string_view bytes) {
  if (!is_form(content_type)) return std::string{bytes};
  return query_decode(bytes).value_or(std::string{bytes});
}

/// Detects the charset from a byte order mark, or from the `<?` of XML in UTF-16.
std::string_view charset_from_bom(std::string_view bytes, bool known_as_text) {
  using namespace std::string_view_literals;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> marks{
      {{utf8::byte_order_mark, "utf-8"},
       {"\xff\xfe\0\0"sv, "utf-32le"},
       {"\0\0\xfe\xff"sv, "utf-32be"},
       {"\xff\xfe", "utf-16le"},
       {"\xfe\xff", "utf-16be"},
       {"<\0?\0"sv, "utf-16le"},
       {"\0<\0?"sv, "utf-16be"}}};
  for (const auto& [mark, charset] : marks) {
    if (!bytes.starts_with(mark)) continue;
    // Binary data may start with these two bytes by chance, but a Latin character seldom follows.
    const bool latin = bytes.size() >= 4 && bytes[mark[0] == '\xff' ? 3 : 2] == '\0';
    if (mark.size() > 2 || known_as_text || latin) return charset;
  }
  return {};
}

/// Returns the line and column at the end of `before`, which is UTF-8.
std::string position_after(std::string_view before) {
  const auto line = utf8::without_bom(before.substr(before.rfind('\n') + 1));
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1,
                     std::ranges::count_if(line, utf8::starts_character) + 1);
}

using iconv_ptr = std::unique_ptr<void, int (*)(iconv_t)>;

enum class direction : std::uint8_t { to_utf8, from_utf8 };

result<iconv_ptr> open_iconv(const std::string& charset, direction way = direction::to_utf8) {
  // The C library's Shift_JIS has a yen sign for the backslash. Senders mean Windows' variant.
  const bool shift_jis = charset == "shift_jis" || charset == "shift-jis" || charset == "sjis";
  // UTF-7 is refused: it can hide quotes and brackets from a check that an upstream then decodes.
  if (!charset.starts_with("utf-7") && charset != "utf7") {
    const auto* name = shift_jis ? "CP932" : charset.c_str();
    auto* opened =
        way == direction::to_utf8 ? ::iconv_open("UTF-8", name) : ::iconv_open(name, "UTF-8");
    if (reinterpret_cast<std::intptr_t>(opened) != -1) return iconv_ptr{opened, ::iconv_close};
  }
  return fail(fault::invalid, "the charset is not known");
}

/// Converts and appends the valid prefix of `bytes`. Returns false if the rest is invalid.
bool append_converted(const iconv_ptr& converter, std::string_view bytes, std::string& text) {
  std::array<char, 4096> piece;
  auto* in = const_cast<char*>(bytes.data());
  for (auto unread = bytes.size();;) {
    auto* out = piece.data();
    auto room = piece.size();
    // A last call without input flushes a letter that iconv held back for a combining mark.
    const bool last = unread == 0;
    const bool valid =
        ::iconv(converter.get(), last ? nullptr : &in, &unread, &out, &room) != SIZE_MAX ||
        errno == E2BIG;
    text.append(piece.data(), out);
    if (last || !valid) return valid;
  }
}

class text_decoder final : public decoder {
 public:
  explicit text_decoder(iconv_ptr converter) : converter_{std::move(converter)} {}

  progress step(std::string_view in, std::span<char> out) override {
    auto* from = const_cast<char*>(in.data());
    auto* to = out.data();
    auto unread = in.size();
    auto room = out.size();
    const bool stopped =
        ::iconv(converter_.get(), in.empty() ? nullptr : &from, &unread, &to, &room) == SIZE_MAX;
    return {.taken = in.size() - unread,
            .given = out.size() - room,
            .invalid = stopped && errno == EILSEQ};
  }

 private:
  iconv_ptr converter_;
};

tl::unexpected<error> not_as_declared(std::string_view before) {
  return fail(fault::invalid,
              "the text is not in the charset that is given for it, at " + position_after(before));
}

/// In a form, the charset is that of the bytes which the escapes stand for.
result<std::string> form_to_utf8(std::string_view form, const std::string& charset) {
  const auto converter = open_iconv(charset);
  if (!converter) return fail(converter.error());
  std::string converted;
  for (auto rest = form; !rest.empty(); converted += take_front(rest, 1)) {
    const auto written = take_front(rest, rest.find_first_of("&="));
    const auto bytes = query_decode(written);
    std::string text;
    if (bytes && !append_converted(*converter, *bytes, text)) return not_as_declared(converted);
    converted += !bytes || text == *bytes ? std::string{written} : percent_encode(text);
  }
  return converted;
}

}  // namespace

std::string charset_of(std::string_view content_type) {
  return ascii_lower(charset_parameter(content_type));
}

bool declares_other_charset(std::string_view content_type) {
  return !is_read_as_utf8(charset_parameter(content_type)) && !ignores_charset(content_type);
}

std::string relabel_charset(std::string_view content_type, std::string_view bytes) {
  const auto charset = charset_parameter(content_type);
  const bool stale = !charset.empty() && !equal_ignoring_case(charset, "utf-8") &&
                     !find_non_utf8(unescaped(content_type, bytes));
  return stale ? with_replaced(content_type, charset, "utf-8") : std::string{content_type};
}

std::string corrected_content_type(std::string_view content_type, std::string_view bytes) {
  auto label = relabel_charset(content_type, bytes);
  if (label == content_type) return label;
  const auto text = unescaped(content_type, bytes);
  const auto charset = charset_of(content_type);
  const bool fits = !to_utf8({}, charset) || to_utf8(text, charset) == text;
  return fits ? std::string{content_type} : label;
}

result<std::unique_ptr<decoder>> make_text_decoder(const std::string& charset) {
  auto converter = open_iconv(ascii_lower(charset));
  if (!converter) return fail(converter.error());
  return std::unique_ptr<decoder>{std::make_unique<text_decoder>(std::move(*converter))};
}

result<std::string> to_utf8(std::string_view bytes, const std::string& charset) {
  const auto converter = open_iconv(ascii_lower(charset));
  if (!converter) return fail(converter.error());
  std::string text;
  if (!append_converted(*converter, bytes, text)) return not_as_declared(text);
  return text;
}

result<std::string> from_utf8(std::string_view text, const std::string& charset) {
  const auto converter = open_iconv(ascii_lower(charset), direction::from_utf8);
  if (!converter) return fail(converter.error());
  std::string bytes;
  if (append_converted(*converter, text, bytes)) return bytes;
  return fail(fault::invalid, "the text has a character that its charset lacks");
}

result<std::optional<std::string>> transcode(std::string_view bytes,
                                             std::string_view content_type) {
  auto labelled = charset_parameter(content_type);
  if (!is_read_as_utf8(labelled) && ignores_charset(content_type)) labelled = {};
  const auto marked =
      charset_from_bom(bytes, !is_read_as_utf8(labelled) || content_type.starts_with("text/"));
  auto charset = marked.empty() ? labelled : marked;
  const auto declared = xml_encoding(utf8::without_bom(bytes));
  if (bytes.empty() || (is_read_as_utf8(charset) && is_read_as_utf8(declared))) return std::nullopt;
  if (is_binary_type(ascii_lower(content_type))) return std::nullopt;
  // A declaration that could be read as ASCII is not in UTF-16, though .NET says so.
  if (charset.empty() && !ascii_lower(declared).starts_with("utf-16")) charset = declared;

  const bool escaped =
      marked.empty() && is_form(content_type) && bytes.find('\0') == std::string_view::npos;
  const auto convert = escaped ? form_to_utf8 : to_utf8;
  const auto converted =
      is_read_as_utf8(charset) ? std::string{bytes} : convert(bytes, ascii_lower(charset));
  if (!converted) return fail(converted.error());
  const auto text = utf8::without_bom(*converted);
  const auto stale = xml_encoding(text);
  return stale.empty() ? std::string{text} : with_replaced(text, stale, "UTF-8");
}

std::optional<std::size_t> find_non_utf8(std::string_view text) {
  if (text.size() >= 4 && (text[0] == '\0') != (text[1] == '\0') &&
      (text[0] == '\0' ? text[2] : text[3]) == '\0') {
    return 0;
  }
  if (is_ascii(text)) return std::nullopt;
  for (auto rest = text; !rest.empty();) {
    if (utf8::take(rest) == utf8::invalid) return text.size() - rest.size() - 1;
  }
  return std::nullopt;
}

result<void> check_utf8(std::string_view text) {
  const auto at = find_non_utf8(text);
  if (!at) return {};
  return fail(fault::invalid, "the text is not UTF-8 at " + position_after(text.substr(0, *at)));
}

}  // namespace eddy
