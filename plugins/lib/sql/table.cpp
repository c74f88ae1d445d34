#include "plugins/lib/sql/table.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/encoding/charset.hpp"
#include "core/encoding/utf8.hpp"
#include "core/value/json.hpp"
#include "formats/csv.hpp"
#include "plugins/lib/sql/csv_table.hpp"
#include "plugins/lib/sql/json_table.hpp"

namespace eddy::sql {
namespace {

constexpr std::string_view json_blanks = " \t\r\n";

bool is_blank(std::string_view text) {
  return utf8::without_bom(text).find_first_not_of(json_blanks) == std::string_view::npos;
}

bool is_csv(data_format format, std::string_view content_type, std::string_view text) {
  if (format != data_format::detect) return format == data_format::csv;
  const auto type = ascii_lower(trim(content_type.substr(0, content_type.find(';'))));
  if (type.ends_with("csv") || type.ends_with("separated-values")) return true;
  if (type.find("json") != std::string::npos) return false;
  text = utf8::without_bom(text);
  const auto first = text[text.find_first_not_of(json_blanks)];
  return first != '{' && first != '[';
}

std::string_view take_line(std::string_view& text) {
  const auto line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  return line;
}

result<void> add_json_lines(std::string_view text, std::size_t max_depth,
                            metered_vector<json_row>& rows) {
  for (std::size_t number = 1; !text.empty(); ++number) {
    const auto line = take_line(text);
    if (is_blank(line)) continue;
    auto record = json::parse(line, max_depth);
    if (!record) {
      // The parser saw only this line, so replace its line number with the row's.
      const auto& cause = record.error().summary;
      const auto column = cause.find("column");
      return fail(fault::invalid,
                  fmt::format("row {} is not valid JSON: {}", number,
                              column == std::string::npos ? cause : cause.substr(column)));
    }
    rows.push_back({number, std::move(*record)});
  }
  return {};
}

result<void> add_json(const message& one, std::string_view text, data_format format,
                      metered_vector<json_row>& rows) {
  const auto max_depth = one.meta.policy().limits.max_json_depth;
  if (format == data_format::json_lines) return add_json_lines(text, max_depth, rows);
  const auto document = one.json();
  if (!document) {
    auto rest = utf8::without_bom(text);
    rest.remove_prefix(rest.find_first_not_of(json_blanks));
    const bool by_lines = format == data_format::detect && json::parse(take_line(rest), max_depth);
    return by_lines ? add_json_lines(text, max_depth, rows) : fail(document.error());
  }
  if ((*document)->is_object()) {
    rows.push_back({rows.size() + 1, **document});
  } else if ((*document)->is_array()) {
    for (const auto& item : (*document)->items()) rows.push_back({rows.size() + 1, item});
  } else {
    return fail(fault::invalid, "the JSON is neither an object nor an array");
  }
  return {};
}

}  // namespace

void csv_settings::describe(config::spec<csv_settings>& spec) {
  using self = csv_settings;
  spec.field("separator", &self::separator,
             "The field separator. If unset, eddy picks whichever of comma, semicolon, tab and `|` "
             "fits the rows.");
  spec.field("decimal_separator", &self::decimal_separator,
             "A point or a comma. If unset, the file's numbers must show which it is.");
  spec.field("header_row", &self::header_row,
             "The number of the row with the column names, from 1. With 0, eddy finds that row "
             "below any title rows.");
  spec.field("total_row", &self::total_row,
             "What to do with a last row that is labelled `Total` and adds up those above it.")
      .options(
          {{"refuse", total_rule::refuse}, {"skip", total_rule::skip}, {"keep", total_rule::keep}});
  spec.field("charset", &self::charset,
             "The text encoding, such as `windows-1252`. If unset, it is the Content-Type's "
             "charset, or else UTF-8.");
  spec.require("separator", "expected one character, and not a quote or a line break",
               [](const self& c) { return c.separator.empty() || csv::is_separator(c.separator); });
  spec.require("decimal_separator", R"(expected "." or ",")", [](const self& c) {
    return c.decimal_separator.empty() || c.decimal_separator == "." || c.decimal_separator == ",";
  });
  spec.require("charset", "expected the name of an encoding, such as windows-1252 or utf-16",
               [](const self& c) { return c.charset.empty() || to_utf8({}, c.charset); });
}

void table_format::describe(config::spec<table_format>& spec) {
  spec.field("input_format", &table_format::input_format,
             "The format of the data. `auto` goes by the Content-Type, or else by the first "
             "character.")
      .options({{"auto", data_format::detect},
                {"json", data_format::json},
                {"jsonl", data_format::json_lines},
                {"csv", data_format::csv}});
  spec.field("csv", &table_format::csv, "Settings for CSV whose format eddy cannot detect.");
}

bool query_hints::names(std::string_view column_name) const {
  return std::ranges::any_of(
      columns, [&](const auto& one) { return equal_ignoring_case(one, column_name); });
}

result<std::unique_ptr<table>> read_table(std::span<const message> messages,
                                          const table_format& format, const query_hints& hints) {
  metered_vector<json_row> rows;
  for (const auto& one : messages) {
    // The config's charset outranks the one that the message declares.
    const auto text = format.csv.charset.empty() ? one.text_or_binary() : one.content();
    if (!text) return fail(text.error());
    if (is_blank(*text)) continue;
    if (is_csv(format.input_format, one.content_type(), *text)) {
      if (messages.size() > 1) return fail(fault::invalid, "several messages must all be JSON");
      return read_csv_table(*text, format.csv, hints);
    }
    if (auto added = add_json(one, *text, format.input_format, rows); !added) {
      return fail(std::move(added.error()));
    }
  }
  return read_json_table(std::move(rows), hints);
}

}  // namespace eddy::sql
