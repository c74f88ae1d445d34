#include "core/config/expander.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/config/yaml.hpp"

namespace eddy::config {
namespace {

/// A character that has no special meaning anywhere in YAML.
constexpr char filler = '$';

/// Applies the escapes of `style` to a part of the file that the parser did not see.
std::string unescaped(std::string_view text, scalar_style style) {
  if (style == scalar_style::plain || style == scalar_style::block) return std::string{text};
  const char quote = style == scalar_style::double_quoted ? '"' : '\'';
  const auto parsed = parse_flow_value(fmt::format("{0}{1}{0}", quote, text), {});
  return parsed ? parsed->text : std::string{text};
}

/// A block scalar is most often Bloblang, whose strings cannot hold a raw line break.
std::string with_escaped_newlines(std::string_view value) {
  std::string escaped;
  for (const char c : value) escaped += c == '\n' ? "\\n" : std::string(1, c);
  return escaped;
}

bool on_comment_line(std::string_view text_so_far) {
  return trim(text_so_far.substr(text_so_far.rfind('\n') + 1)).starts_with('#');
}

void mark_origin(node& value, bool from_environment) {
  value.from_environment = from_environment;
  for (auto& child : value.children) mark_origin(child, from_environment);
}

/// Splits the value of `[${LIST}]` into items.
node split_items(const node& scalar) {
  if (scalar.text.find_first_of("\"'[{") != std::string::npos) {
    if (auto list = parse_flow_value('[' + scalar.text + ']', scalar.where))
      return std::move(*list);
  }
  node list{.kind = node_kind::list, .where = scalar.where};
  for (const auto item : split_list(scalar.text, ',')) {
    list.children.push_back({.kind = node_kind::scalar,
                             .plain = true,
                             .text = std::string{item},
                             .where = scalar.where});
  }
  return list;
}

/// Reads a plain scalar that was one whole reference as null, a flow value or several list items.
/// Bento pastes values into the YAML, and its users rely on these readings.
leaf reinterpret(node scalar, scalar_role role) {
  const bool from_environment = scalar.from_environment;
  leaf result;
  if (role == scalar_role::flow_item) {
    result = {split_items(scalar), true};
  } else if (scalar.text.empty()) {
    result.value.where = scalar.where;
  } else {
    auto parsed = parse_flow_value(scalar.text, scalar.where);
    result.value = parsed ? std::move(*parsed) : std::move(scalar);
  }
  mark_origin(result.value, from_environment);
  return result;
}

}  // namespace

expander::expander(const source_text& source, const environment& variables, secret_values& secrets)
    : source_{&source},
      variables_{&variables},
      secrets_{&secrets},
      references_{find_references(source.text())},
      masked_{source.text()} {
  for (const auto& found : references_) {
    masked_.replace(found.offset, found.written.size(), found.written.size(), filler);
  }
}

leaf expander::expand(const traced_scalar& scalar, scalar_role role, const position& where) const {
  node out{.kind = node_kind::scalar, .plain = scalar.style == scalar_style::plain, .where = where};
  bool one_reference = false;
  for (std::size_t at = 0; at < scalar.text.size();) {
    const auto origin = scalar.origins[at];
    const bool hidden = scalar.text[at] == filler && masked_[origin] == filler;
    if (const auto* found = hidden ? reference_at(origin) : nullptr) {
      if (auto value = substitute(*found, scalar.style, out)) {
        secrets_->add({.name = std::string{found->name},
                       .value = std::move(*value),
                       .reference = source_->position_of(origin),
                       .first = where,
                       .last = source_->position_of(scalar.origins.back() + 1),
                       .in_key = role == scalar_role::key});
      }
      one_reference = *variables_ && !found->escaped && found->written.size() == scalar.text.size();
      at += found->written.size();
    } else {
      append(scalar.text.substr(at++, 1), origin, out);
    }
  }
  if (one_reference && out.plain && out.unset.empty() && role != scalar_role::key) {
    return reinterpret(std::move(out), role);
  }
  return {std::move(out)};
}

const reference* expander::reference_at(std::size_t offset) const {
  const auto found = std::ranges::lower_bound(references_, offset, {}, &reference::offset);
  return found != references_.end() && found->offset == offset ? &*found : nullptr;
}

std::optional<std::string> expander::substitute(const reference& found, scalar_style style,
                                                node& out) const {
  if (!*variables_) {
    append(unescaped(found.written, style), found.offset, out);
    return std::nullopt;
  }
  if (found.escaped) {
    const auto inner = found.written.substr(2, found.written.size() - 3);
    append('$' + unescaped(inner, style), found.offset, out);
    return std::nullopt;
  }
  std::string name{found.name};
  auto value = (*variables_)(name);
  const bool block = style == scalar_style::block;
  if (found.fallback && (!value || value->empty())) {
    append(unescaped(*found.fallback, style), found.offset, out);
  } else if (value) {
    out.from_environment = true;
    append(block ? with_escaped_newlines(*value) : *value, found.offset, out);
    return value;
  } else {
    if (!block || !on_comment_line(out.text)) {
      out.unset.push_back({std::move(name), source_->position_of(found.offset)});
    }
    append(found.written, found.offset, out);
  }
  return std::nullopt;
}

/// Appends `text`, and records `origin` as the position of each of its bytes.
void expander::append(std::string_view text, std::size_t origin, node& out) const {
  const auto where = source_->position_of(origin);
  for (const char c : text) {
    const auto* run = out.runs.empty() ? nullptr : &out.runs.back();
    const bool continues = run != nullptr && run->line == where.line &&
                           run->column + (out.text.size() - run->offset) == where.column;
    if (!continues) out.runs.push_back({out.text.size(), where.line, where.column});
    out.text += c;
  }
}

}  // namespace eddy::config
