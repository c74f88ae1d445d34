#include "formats/html/references.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <memory>
#include <vector>

#include <fmt/core.h>
#include <gumbo.h>

#include "core/encoding/utf8.hpp"
#include "formats/html.hpp"

namespace eddy::html {
namespace {

constexpr auto not_found = std::string_view::npos;

/// Expands references that are separated by spaces. Gumbo exposes its table of HTML5 names only
/// through its parser, so they are parsed as one text. No name expands to a space.
std::vector<std::string> look_up(const std::string& spaced) {
  auto options = kGumboDefaultOptions;
  options.max_errors = 0;
  const auto page = "<body>" + spaced;
  const auto destroy = [&options](GumboOutput* tree) { gumbo_destroy_output(&options, tree); };
  const std::unique_ptr<GumboOutput, decltype(destroy)> tree{
      gumbo_parse_with_options(&options, page.data(), page.size()), destroy};
  const auto last_child = [](const GumboNode* parent) {
    const auto& children = parent->v.element.children;
    return static_cast<const GumboNode*>(children.data[children.length - 1]);
  };
  std::vector<std::string> expansions;
  for (std::string_view rest = last_child(last_child(tree->root))->v.text.text; !rest.empty();) {
    rest.remove_prefix(expansions.emplace_back(rest.substr(0, rest.find(' '))).size() + 1);
  }
  return expansions;
}

/// The `&name` or `&name;` that starts `text`.
std::string_view name_at(std::string_view text) {
  constexpr std::size_t longest_name = 32;
  std::size_t end = 1;
  while (end < std::min(text.size(), longest_name + 1) &&
         std::isalnum(static_cast<unsigned char>(text[end])) != 0) {
    ++end;
  }
  return text.substr(0, text.substr(end).starts_with(';') ? end + 1 : end);
}

/// Appends the character of the `&#...` that starts `text`. Returns the reference's length.
std::size_t append_numeric(std::string& out, std::string_view text) {
  const bool hex = text.starts_with("&#x") || text.starts_with("&#X");
  const auto digits = text.substr(hex ? 3 : 2);
  std::uint32_t code = 0;
  const auto read = std::from_chars(digits.begin(), digits.end(), code, hex ? 16 : 10);
  // A reference to no character stays as it is written.
  if (code == 0 || !utf8::is_code_point(code)) {
    out += '&';
    return 1;
  }
  constexpr std::uint32_t first_control = 0x80;
  constexpr std::uint32_t past_controls = 0xa0;
  if (code >= first_control && code < past_controls) {
    static const auto windows_1252 = [] {
      std::string all;
      for (auto each = first_control; each < past_controls; ++each)
        all += fmt::format("&#{}; ", each);
      return look_up(all);
    }();
    out += windows_1252[code - first_control];
  } else {
    utf8::append(out, code);
  }
  const auto length = static_cast<std::size_t>(read.ptr - text.begin());
  return text.substr(length).starts_with(';') ? length + 1 : length;
}

}  // namespace

references::references(std::string_view whole) {
  for (auto at = whole.find('&'); at != not_found; at = whole.find('&', at + 1)) {
    if (const auto name = name_at(whole.substr(at)); name.size() > 2) named_.try_emplace(name);
  }
  if (named_.empty()) return;
  std::string spaced;
  for (const auto& entry : named_) spaced.append(entry.first).append(" ");
  auto expansions = look_up(spaced);
  for (std::size_t index = 0; auto& entry : named_)
    entry.second = std::move(expansions.at(index++));
}

std::string references::decode(std::string_view part) const {
  std::string out;
  for (auto at = part.find('&'); at != not_found; at = part.find('&')) {
    out += part.substr(0, at);
    part.remove_prefix(at);
    if (part.starts_with("&#")) {
      part.remove_prefix(append_numeric(out, part));
      continue;
    }
    const auto name = name_at(part);
    const auto known = named_.find(name);
    out += known != named_.end() ? known->second : name;
    part.remove_prefix(name.size());
  }
  return out += part;
}

std::string unescape(std::string_view text) { return references{text}.decode(text); }

}  // namespace eddy::html
