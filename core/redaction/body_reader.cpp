#include <algorithm>

#include "core/base/text.hpp"
#include "core/encoding/charset.hpp"
#include "core/encoding/utf8.hpp"
#include "core/http/multipart_syntax.hpp"
#include "core/redaction/readers.hpp"

namespace eddy::redaction {
namespace {

using namespace std::string_view_literals;

enum class body_format : std::uint8_t { other, json, xml, form, events, multipart };

body_format format_named(std::string_view content_type) {
  const auto type = ascii_lower(trim(content_type.substr(0, content_type.find_first_of(";,"))));
  if (type.starts_with("multipart/")) return body_format::multipart;
  if (type.ends_with("/x-www-form-urlencoded")) return body_format::form;
  if (type == "text/event-stream") return body_format::events;
  if (type.ends_with("/xml") || type.ends_with("+xml")) return body_format::xml;
  // This covers ndjson, jsonl, json-seq and amz-json-1.1, but not a vendor's json+gzip.
  const auto subtype = std::string_view{type}.substr(type.find_last_of("/+") + 1);
  const bool json = subtype.ends_with("json") || subtype.starts_with("jsonl") ||
                    subtype.ends_with("json-seq") || subtype.starts_with("x-amz-json");
  return json ? body_format::json : body_format::other;
}

char first_non_blank(std::string_view text) {
  const auto* first = std::ranges::find_if_not(text, is_blank);
  return first == text.end() ? ' ' : *first;
}

bool starts_like_json(std::string_view text) {
  const auto first = first_non_blank(text);
  return first == '{' || first == '[' || first == '"';
}

bool starts_with_pair(std::string_view text) {
  const auto* equals = std::ranges::find_if_not(text, [](char c) {
    return is_digit(c) || (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z') ||
           std::string_view{"_.-+%[]"}.find(c) != std::string_view::npos;
  });
  return equals != text.begin() && equals != text.end() && *equals == '=';
}

bool looks_like_form(std::string_view text) {
  return starts_with_pair(text) &&
         std::all_of(std::ranges::find_if(text, is_blank), text.end(), is_blank);
}

bool is_binary(std::string_view text) { return text.find('\0') != std::string_view::npos; }

void read_embedded_urls(scan& pass, const field& at, std::string_view text) {
  const auto whole_size = text.size();
  const auto ends_word = [](char c) { return is_blank(c) || c == '"' || c == '<' || c == '>'; };
  const auto is_sign = [](char c) { return c == '=' || c == ':'; };
  for (const auto* sign = std::ranges::find_if(text, is_sign); sign != text.end();
       sign = std::ranges::find_if(text, is_sign)) {
    const auto* start = std::find_if(std::reverse_iterator{sign}, text.rend(), ends_word).base();
    const auto* end = std::find_if(sign, text.end(), ends_word);
    std::string_view url{start, end};
    // In prose, punctuation may follow a URL.
    if (url.size() < whole_size) url = url.substr(0, url.find_last_not_of(".,;:!)]'") + 1);
    read_url(pass, at, url);
    text = {end, text.end()};
  }
}

/// The part of `read_text` that handles a text which is not entirely JSON.
void read_other_text(scan& pass, const field& at, std::string_view text) {
  if (first_non_blank(text) == '<' && read_xml(pass, at, text)) return;
  read_embedded_json(pass, at, text);
  if (pass.finds_bare_pairs() && looks_like_form(text)) return read_form(pass, at, text);
  read_embedded_urls(pass, at, text);
  if (pass.finds_bare_pairs() && pass.hides_credentials()) read_assignments(pass, at, text);
}

/// Tries to read a body with no useful Content-Type as server-sent events or multipart. Returns
/// whether that worked.
bool read_unlabelled(scan& pass, const field& at, std::string_view text) {
  if (text.starts_with("--")) {
    auto rest = text;
    const auto boundary = trim(multipart::take_line(rest).substr(2));
    return equal_ignoring_case(rest.substr(0, 8), "Content-") &&
           read_multipart(pass, at, text, boundary);
  }
  return (text.starts_with("data:") || text.starts_with("event:")) && read_events(pass, at, text);
}

result<void> read_as_bytes(scan& pass, const field& at, std::string_view text,
                           std::string_view content_type) {
  text = utf8::without_bom(text);
  const auto format = format_named(content_type);
  if (format == body_format::json) return read_json(pass, at, text);
  if (starts_like_json(text) && read_json(pass, at, text)) return {};
  switch (format) {
    case body_format::xml:
      return read_xml(pass, at, text);
    case body_format::events:
      return read_events(pass, at, text);
    case body_format::multipart:
      return read_multipart(pass, at, text,
                            multipart::parameter(content_type, "boundary").value_or(""));
    case body_format::form:
      // curl sends this Content-Type by default, whatever the body is.
      if (read_unlabelled(pass, at, text)) return {};
      if (is_binary(text) && !starts_with_pair(text)) {
        return fail(fault::invalid, "the body is labelled as a form, but is binary data");
      }
      read_form(pass, at, text);
      if (looks_like_form(text)) return {};
      break;
    default:
      if (read_unlabelled(pass, at, text)) return {};
  }
  // Binary data is skipped, since some bytes of a large file would look like a URL by chance.
  if (starts_like_json(text) || !is_binary(text)) {
    read_other_text(pass, at, text);
  }
  pass.match_patterns(at, text);
  return {};
}

/// Returns the body's charset if it must be converted before an ASCII-based reader sees it, or else
/// an empty string. The name of UTF-16 includes the byte order, so that a byte order mark is
/// converted as a character and written back.
std::string foreign_charset(std::string_view bytes, std::string_view content_type) {
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return "utf-32le";
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return "utf-32be";
  // UTF-16 is recognized by a byte order mark or the start of JSON or XML, then an ASCII character.
  for (const std::string_view start : {"\xff\xfe"sv, "{\0"sv, "[\0"sv, "<\0"sv}) {
    if (bytes.size() < 4 || (bytes[2] == '\0') == (bytes[3] == '\0')) break;
    if (bytes[0] == start[0] && bytes[1] == start[1] && bytes[3] == '\0') return "utf-16le";
    if (bytes[0] == start[1] && bytes[1] == start[0] && bytes[2] == '\0') return "utf-16be";
  }
  auto charset = charset_of(content_type);
  if (charset.empty() || charset == "utf-8") return {};
  if (charset.starts_with("utf-16") || charset.starts_with("utf-32")) {
    if (bytes.find('\0') == std::string_view::npos) return {};
    return charset.substr(0, 6) + (bytes.starts_with('\0') ? "be" : "le");
  }
  return is_ascii(bytes) ? std::string{} : charset;
}

}  // namespace

bool is_structured_type(std::string_view content_type) {
  return format_named(content_type) != body_format::other;
}

bool may_hold_fields(std::string_view text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    // A colon before a digit belongs to a time or a port.
    if (c == '=' || c == '{' || c == '<' ||
        (c == ':' && i + 1 < text.size() && !is_digit(text[i + 1]))) {
      return true;
    }
  }
  return false;
}

void read_text(scan& pass, const field& at, std::string_view text) {
  if (may_hold_fields(text) && !(starts_like_json(text) && read_json(pass, at, text))) {
    read_other_text(pass, at, text);
  }
  pass.match_patterns(at, text);
}

result<void> read_body(scan& pass, const field& at, std::string_view text,
                       std::string_view content_type) {
  if (text.empty()) return {};
  const auto charset = foreign_charset(text, content_type);
  if (charset.empty()) return read_as_bytes(pass, at, text, content_type);
  const auto converted = to_utf8(text, charset);
  if (!converted) {
    if (charset.starts_with("utf-")) return fail(converted.error());
    return read_as_bytes(pass, at, text, content_type);
  }
  result<void> outcome;
  const auto edited = pass.converted(*converted, [&](scan& within) {
    outcome = read_as_bytes(within, at, *converted, content_type);
  });
  if (!outcome || !edited) return outcome;
  return from_utf8(*edited, charset).map([&](const auto& bytes) { pass.replace(text, bytes); });
}

}  // namespace eddy::redaction
