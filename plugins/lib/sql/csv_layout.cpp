#include "plugins/lib/sql/csv_layout.hpp"

#include <map>
#include <set>

#include "core/base/text.hpp"
#include "core/encoding/utf8.hpp"
#include "formats/csv.hpp"
#include "plugins/lib/sql/column_names.hpp"
#include "plugins/lib/sql/numbers.hpp"

namespace eddy::sql {
namespace {

struct sampled_row {
  std::size_t number = 0;
  /// The number of fields, or zero if the row is malformed.
  std::size_t width = 0;
  std::size_t filled = 0;
  std::size_t numbers = 0;
  /// How many of the query's columns the row names.
  std::size_t matches = 0;
  bool starts_blank = false;
};

using row_sample = std::vector<sampled_row>;

/// Returns the first non-empty rows, starting at row `first`.
row_sample sample_rows(std::string_view text, const std::string& separator, std::size_t first,
                       const std::set<std::string>& wanted) {
  constexpr std::size_t enough = 40;
  row_sample rows;
  csv::reader reader{text, {separator}};
  while (rows.size() < enough) {
    const auto start = reader.offset();
    const auto more = reader.next();
    if (more && !*more) break;
    sampled_row row{reader.row()};
    if (more) {
      row.width = reader.fields().size();
      row.starts_blank = trim_cell(reader.fields().front()).empty();
      for (const auto field : reader.fields()) {
        const auto content = trim_cell(field);
        if (content.empty()) continue;
        ++row.filled;
        if (read_number(content, '.') || read_number(content, ',')) ++row.numbers;
        if (!wanted.empty()) row.matches += wanted.count(normalized_name(content));
      }
    } else {
      // A malformed row may be the header, so estimate its cells, or it would pass for a title.
      const auto line = text.substr(start, reader.offset() - start);
      row.filled = 1 + static_cast<std::size_t>(std::ranges::count(line, separator.front()));
    }
    if (row.filled > 0 && row.number >= first) rows.push_back(row);
  }
  return rows;
}

/// Returns how many rows share the commonest width, and that width. Returns zeros if the separator
/// does not split the rows.
std::pair<std::size_t, std::size_t> regularity(const row_sample& rows) {
  const auto is_split = [](const sampled_row& row) { return row.width > 1; };
  const auto first = std::ranges::find_if(rows, is_split);
  const auto split = std::ranges::count_if(rows, is_split);
  if (first != rows.begin() && (split < 2 || 2 * split <= rows.end() - first)) return {};
  std::map<std::size_t, std::size_t> by_width;
  std::pair<std::size_t, std::size_t> best;
  for (const auto& row : rows) {
    if (is_split(row)) best = std::max(best, {++by_width[row.width], row.width});
  }
  return best;
}

std::string find_separator(std::string_view text, std::size_t first_row) {
  std::string found = ",";
  std::pair<std::size_t, std::size_t> best;
  for (const std::string candidate : {"\t", ";", ",", "|"}) {
    const auto fit = regularity(sample_rows(text, candidate, first_row, {}));
    if (fit <= best) continue;
    best = fit;
    found = candidate;
  }
  return found;
}

/// Returns the first row that does not look like a title. A title fills few cells, and may have an
/// empty row below it.
row_sample::const_iterator header_by_shape(const row_sample& rows) {
  const auto fullest = std::ranges::max(rows, {}, &sampled_row::filled).filled;
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    const auto next = row + 1;
    const bool set_apart = next != rows.end() && next->number > row->number + 1 &&
                           next->filled > row->filled && next->numbers == 0;
    const auto filled = row->filled + (row->starts_blank ? 1 : 0);
    if (2 * filled > fullest && !set_apart) return row->numbers < row->filled ? row : rows.begin();
  }
  return rows.begin();
}

std::size_t find_header(const row_sample& rows) {
  const auto likely = header_by_shape(rows);
  auto best = likely;
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    // Below a header that the query can use, a column's name is only data.
    if (row > likely && likely->matches > 0) break;
    if (row->matches > best->matches) best = row;
  }
  return best->number;
}

/// Returns the separator that a first line such as `sep=;` declares, as Excel allows.
std::optional<std::string> declared_separator(std::string_view text) {
  auto line = utf8::without_bom(text.substr(0, text.find_first_of("\r\n")));
  if (line.size() > 2 && line.front() == '"') line = line.substr(1, line.size() - 2);
  if (!equal_ignoring_case(line.substr(0, 4), "sep=") || !csv::is_separator(line.substr(4))) {
    return std::nullopt;
  }
  return std::string{line.substr(4)};
}

}  // namespace

std::string_view trim_cell(std::string_view text) {
  constexpr std::string_view no_break_space = "\u00a0";
  for (text = trim(text); text.starts_with(no_break_space); text = trim(text)) {
    text.remove_prefix(no_break_space.size());
  }
  for (; text.ends_with(no_break_space); text = trim(text))
    text.remove_suffix(no_break_space.size());
  return text;
}

csv_layout csv_layout::of(std::string_view text, const csv_settings& given,
                          const query_hints& hints) {
  const auto declared = declared_separator(text);
  csv_layout found{given.separator, std::max<std::size_t>(given.header_row, declared ? 2 : 1)};
  if (found.separator.empty()) {
    found.separator = declared ? *declared : find_separator(text, found.header_row);
  }
  if (given.header_row != 0) return found;
  std::set<std::string> wanted;
  for (const auto& name : hints.columns) wanted.insert(normalized_name(name));
  const auto rows = sample_rows(text, found.separator, found.header_row, wanted);
  if (!rows.empty()) found.header_row = find_header(rows);
  return found;
}

}  // namespace eddy::sql
