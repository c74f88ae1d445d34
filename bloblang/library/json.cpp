#include "core/value/json.hpp"

#include "bloblang/call.hpp"
#include "bloblang/format_failure.hpp"
#include "bloblang/library.hpp"

namespace eddy::bloblang {
namespace {

outcome parse_json(call& c) {
  auto document =
      json::parse(c.text(), c.run().bounds().max_json_depth, {.keep_numerals = c.boolean(0)});
  if (!document) return malformed_target(c, document.error().summary);
  return std::move(*document);
}

/// Puts each item and member of compact JSON on a line of its own. RapidJSON's pretty writer only
/// repeats one blank character, where `indent` may be any text.
std::string indented(const execution& run, std::string_view compact, std::string_view indent) {
  std::string out;
  std::size_t depth = 0;
  const auto new_line = [&] {
    run.check_size(out.size() + (depth * indent.size()));
    out += '\n';
    for (std::size_t level = 0; level < depth; ++level) out += indent;
  };
  bool in_string = false;
  for (std::size_t at = 0; at < compact.size(); ++at) {
    const char c = compact[at];
    if (!in_string && (c == ']' || c == '}')) {
      --depth;
      new_line();
    }
    out += c;
    const auto two = compact.substr(at, 2);
    if (in_string ? c == '\\' : two == "[]" || two == "{}") {
      out += compact[++at];
    } else if (c == '"') {
      in_string = !in_string;
    } else if (!in_string && c == ':') {
      out += ' ';
    } else if (!in_string && (c == '[' || c == '{' || c == ',')) {
      if (c != ',') ++depth;
      new_line();
    }
  }
  return out;
}

outcome format_json(call& c) {
  if (auto valid = json::check_strings(c.target()); !valid) return std::move(valid.error());
  const auto compact = json::write(c.target(), {.escape_html = c.boolean(2)});
  if (c.boolean(1) || c.text(0).empty()) return value::bytes(compact);
  return value::bytes(indented(c.run(), compact, c.text(0)));
}

}  // namespace

void add_json(library& to) {
  to.topic("Encoding");
  to.method("parse_json", type::text, "One JSON document. `use_number` keeps `1.10` as it is.")
      .takes({"use_number", type::boolean, false})
      .runs(parse_json);
  to.method("format_json", type::any, "The value as JSON, in bytes.")
      .takes({"indent", type::text, "    "})
      .takes({"no_indent", type::boolean, false})
      .takes({"escape_html", type::boolean, true})
      .runs(format_json);
}

}  // namespace eddy::bloblang
