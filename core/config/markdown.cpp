#include <algorithm>
#include <string_view>

#include <fmt/format.h>

#include "core/config/schema.hpp"

namespace eddy::config {
namespace {

/// A code span whose fence is longer than any run of backticks inside.
std::string code(std::string_view text) {
  std::string fence = "`";
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", text);
}

std::string cell(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '|') escaped += '\\';
    escaped += c == '\n' ? ' ' : c;
  }
  return escaped;
}

std::string_view without_final_newlines(std::string_view text) {
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

/// The type of a collection's innermost items, or `type` itself.
const value_type& innermost(const value_type& type) {
  return type.element ? innermost(*type.element) : type;
}

/// The field's doc, followed by its options and bounds.
std::string description(const field& declared) {
  const auto& rules = declared.rules;
  const auto form = innermost(declared.type).form;
  auto text = declared.doc;
  if (!rules.options.empty()) {
    std::vector<std::string> names;
    names.reserve(rules.options.size());
    for (const auto& allowed : rules.options) names.push_back(code(allowed.name));
    text += fmt::format(" One of {}.", fmt::join(names, ", "));
  }
  if (rules.min) text += fmt::format(" At least {}.", format_bound(*rules.min, form));
  if (rules.max) text += fmt::format(" At most {}.", format_bound(*rules.max, form));
  return text;
}

/// A schema's fields and those of the schemas inside it, under dotted names.
class field_table {
 public:
  explicit field_table(const schema& root) { add_schema(root, ""); }

  std::string rows;
  std::vector<std::string> unsupported;

 private:
  void add_schema(const schema& declared, const std::string& path) {
    if (std::ranges::find(open_, &declared) != open_.end()) return;
    open_.push_back(&declared);
    if (declared.value) add_field(*declared.value, path);
    for (const auto& each : declared.fields) add_field(each, join_path(path, each.name));
    for (const auto& name : declared.unsupported)
      unsupported.push_back(code(join_path(path, name)));
    open_.pop_back();
  }

  void add_field(const field& declared, std::string path) {
    std::string fallback = declared.rules.required ? "required" : "";
    if (!declared.default_text.empty()) fallback = code(declared.default_text);
    rows += fmt::format("| {} | {} | {} | {} |\n", path.empty() ? "(the value)" : code(path),
                        declared.type.name, cell(fallback), cell(description(declared)));

    const auto* type = &declared.type;
    for (; type->element; type = type->element.get()) {
      path = type->form == shape::list ? path.append("[]") : join_path(path, "*");
    }
    if (type->nested) add_schema(type->nested(), path);
  }

  /// The schemas being listed, so that a recursive schema is listed once.
  std::vector<const schema*> open_;
};

/// An example's config as it is written under the component's name.
std::string example_yaml(const schema& declared, std::string_view config) {
  config = without_final_newlines(config);
  if (declared.name.empty()) return std::string{config};
  if (config.empty()) return declared.name + ": {}";

  const bool one_line = config.find('\n') == std::string_view::npos;
  const bool block_collection =
      config.starts_with("- ") || (!declared.value && !config.starts_with('{'));
  const bool block_scalar = config.starts_with('|') || config.starts_with('>');
  if (block_scalar || (one_line && !block_collection)) {
    return fmt::format("{}: {}", declared.name, config);
  }
  auto yaml = declared.name + ":\n  ";
  for (const char c : config) yaml += c == '\n' ? "\n  " : std::string(1, c);
  return yaml;
}

std::string example_text(const schema& declared, const example& sample) {
  auto text = fmt::format("```yaml\n{}\n```\n", example_yaml(declared, sample.config));
  if (sample.input.empty() && sample.output.empty()) return text;
  const auto body = [](std::string_view bytes) {
    return bytes.empty() ? "nothing" : code(without_final_newlines(bytes));
  };
  return text +
         fmt::format("\nGiven {}, this gives {}.\n", body(sample.input), body(sample.output));
}

}  // namespace

std::string to_markdown(const schema& declared) {
  std::vector<std::string> blocks;
  if (!declared.summary.empty()) blocks.push_back(declared.summary + '\n');
  const field_table table{declared};
  if (!table.rows.empty()) {
    blocks.push_back("| Field | Type | Default | Description |\n|---|---|---|---|\n" + table.rows);
  }
  if (!table.unsupported.empty()) {
    blocks.push_back(fmt::format("Bento fields that eddy does not support: {}.\n",
                                 fmt::join(table.unsupported, ", ")));
  }
  for (const auto& sample : declared.examples) blocks.push_back(example_text(declared, sample));
  return fmt::to_string(fmt::join(blocks, "\n"));
}

}  // namespace eddy::config
