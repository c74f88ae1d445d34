#include <algorithm>
#include <array>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "core/encoding/utf8.hpp"
#include "core/value/json.hpp"
#include "formats/xml.hpp"

namespace eddy::xml {
namespace {

enum class place : std::uint8_t { element, anywhere };

/// A parser would turn a literal CR into LF, and in an attribute any line break into a space.
std::string_view reference_for(char c, place where) {
  const bool anywhere = where == place::anywhere;
  switch (c) {
    case '&':
      return "&amp;";
    case '<':
      return "&lt;";
    case '>':
      return "&gt;";
    case '\r':
      return "&#13;";
    case '"':
      return anywhere ? "&quot;" : "\"";
    case '\'':
      return anywhere ? "&apos;" : "'";
    case '\n':
      return anywhere ? "&#10;" : "\n";
    case '\t':
      return anywhere ? "&#9;" : "\t";
    default:
      return {};
  }
}

std::string hex_escape(char32_t code) {
  return fmt::format("_x{:04X}_", static_cast<std::uint32_t>(code));
}

void append_escaped(std::string& out, std::string_view text, place where) {
  while (!text.empty()) {
    if (const auto reference = reference_for(text[0], where); !reference.empty()) {
      out += reference;
      text.remove_prefix(1);
      continue;
    }
    const auto first = static_cast<unsigned char>(text[0]);
    const char32_t code = utf8::take(text);
    if (code >= ' ' && code != 0xfffe && code != 0xffff && code != utf8::invalid) {
      utf8::append(out, code);
    } else {
      out += hex_escape(code == utf8::invalid ? first : code);
    }
  }
}

/// The common scripts, as far as every edition of XML 1.0 allows them to start a name.
bool starts_name(char32_t code) {
  static constexpr std::array<std::pair<char32_t, char32_t>, 24> letters{
      {{'a', 'z'},       {'A', 'Z'},       {'_', '_'},       {0xc0, 0xd6},    {0xd8, 0xf6},
       {0xf8, 0x131},    {0x134, 0x13e},   {0x141, 0x148},   {0x14a, 0x17e},  {0x388, 0x38a},
       {0x38e, 0x3a1},   {0x3a3, 0x3ce},   {0x401, 0x40c},   {0x40e, 0x44f},  {0x451, 0x45c},
       {0x45e, 0x481},   {0x5d0, 0x5ea},   {0x621, 0x63a},   {0x641, 0x64a},  {0x1ea0, 0x1ef9},
       {0x3041, 0x3094}, {0x30a1, 0x30fa}, {0x4e00, 0x9fa5}, {0xac00, 0xd7a3}}};
  return std::ranges::any_of(
      letters, [code](const auto& range) { return code >= range.first && code <= range.second; });
}

/// As `element_name`, but `soap:Body` keeps its prefix.
std::string qualified_name(std::string_view key) {
  const auto colon = key.find(':');
  if (colon == 0 || colon >= key.size() - 1) return element_name(key);
  return element_name(key.substr(0, colon)) + ':' + element_name(key.substr(colon + 1));
}

void append_element(std::string& out, const value& content, std::string_view name) {
  out.append("<").append(name);
  if (content.is_null()) {
    out += "/>";
    return;
  }
  out += '>';
  if (content.is_object()) {
    for (const auto& member : content.members()) {
      append_element(out, member.content, element_name(member.key()));
    }
  } else if (content.is_array()) {
    for (const auto& each : content.items()) append_element(out, each, "item");
  } else if (content.is_bytes() && !is_utf8(content.text())) {
    out += base64_encode(content.text());
  } else {
    append_escaped(out, to_text(content), place::element);
  }
  out.append("</").append(name).append(">");
}

class formatter {
 public:
  formatter(std::optional<std::string_view> indent, std::size_t max_bytes)
      : indent_{indent}, max_bytes_{max_bytes} {}

  result<std::string> document(std::string_view root, const value& content) {
    element(qualified_name(root), content, 0);
    if (structure_in_attribute_)
      return fail(fault::invalid, "an XML attribute cannot hold a structure");
    if (out_.size() > max_bytes_) return fail(fault::too_large, "the XML is too large");
    return std::move(out_);
  }

  static bool is_attribute(std::string_view key) { return key.size() > 1 && key[0] == '-'; }

 private:
  void element(const std::string& name, const value& content, std::size_t level) {
    if (out_.size() > max_bytes_) return;
    if (!content.items().empty()) {
      for (const auto& item : content.items()) element(name, item, level);
      return;
    }
    if (level > 0) start_line(level);
    out_.append("<").append(name);
    attributes(content);
    const std::size_t tag_end = out_.size();
    out_ += '>';
    if (content.is_object()) {
      children(content, level);
    } else if (!content.is_null() && !content.is_array()) {
      append_escaped(out_, to_text(content), place::element);
    }
    if (out_.size() == tag_end + 1) {
      out_.insert(tag_end, "/");
    } else {
      out_.append("</").append(name).append(">");
    }
  }

  void attributes(const value& content) {
    std::unordered_set<std::string> taken;
    for (const auto& member : content.members()) {
      if (!is_attribute(member.key())) continue;
      structure_in_attribute_ |= member.content.is_array() || member.content.is_object();
      auto name = qualified_name(member.key().substr(1));
      while (!taken.insert(name).second) name += fmt::format("_{}", taken.size());
      out_.append(" ").append(name).append("=\"");
      if (!member.content.is_null()) append_escaped(out_, to_text(member.content), place::anywhere);
      out_ += '"';
    }
  }

  void children(const value& content, std::size_t level) {
    if (const auto* text = content.find("#text"); text != nullptr && !text->is_null()) {
      append_escaped(out_, to_text(*text), place::element);
    }
    const std::size_t before = out_.size();
    for (const auto& member : content.members()) {
      if (is_attribute(member.key()) || member.key() == "#text") continue;
      element(qualified_name(member.key()), member.content, level + 1);
    }
    if (out_.size() > before) start_line(level);
  }

  void start_line(std::size_t level) {
    if (!indent_) return;
    out_ += '\n';
    for (; level > 0 && out_.size() <= max_bytes_; --level) out_ += *indent_;
  }

  std::optional<std::string_view> indent_;
  std::size_t max_bytes_;
  std::string out_;
  bool structure_in_attribute_ = false;
};

}  // namespace

std::string escape(std::string_view text) {
  std::string out;
  append_escaped(out, text, place::anywhere);
  return out;
}

std::string element_name(std::string_view key) {
  std::string name;
  while (!key.empty()) {
    const char32_t code = utf8::take(key);
    const bool follows =
        (code >= '0' && code <= '9') || code == '-' || code == '.' || code == 0x30fc;
    if (follows && name.empty()) name += '_';
    if (follows || starts_name(code)) {
      utf8::append(name, code);
    } else if (code < 0x80 || code == utf8::invalid) {
      name += '_';
    } else {
      name += hex_escape(code);
    }
  }
  return name.empty() ? "_" : name;
}

std::string write(const value& content, std::string_view root) {
  std::string out;
  append_element(out, content, element_name(root));
  return out;
}

result<std::string> format(const value& object, std::optional<std::string_view> indent,
                           std::size_t max_bytes) {
  if (auto valid = json::check_strings(object); !valid) return fail(std::move(valid.error()));
  formatter out{indent, max_bytes};
  const auto members = object.members();
  if (members.size() == 1 && !members[0].content.is_array() && members[0].key() != "#text" &&
      !formatter::is_attribute(members[0].key())) {
    return out.document(members[0].key(), members[0].content);
  }
  return out.document("doc", object);
}

}  // namespace eddy::xml
