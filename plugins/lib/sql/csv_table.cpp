#include "plugins/lib/sql/csv_table.hpp"

#include <array>
#include <cmath>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/encoding/charset.hpp"
#include "core/encoding/utf8.hpp"
#include "formats/csv.hpp"
#include "plugins/lib/sql/column_names.hpp"
#include "plugins/lib/sql/csv_column.hpp"
#include "plugins/lib/sql/csv_layout.hpp"

namespace eddy::sql {
namespace {

using csv_fields = std::span<const std::string_view>;

tl::unexpected<error> not_utf8(std::string_view text) {
  std::size_t line = 1;
  while (!text.empty()) {
    const auto code = utf8::take(text);
    if (code == utf8::invalid || code == 0) break;
    if (code == '\n') ++line;
  }
  return fail(fault::invalid,
              fmt::format("CSV row {} is not UTF-8 text; save the file as \"CSV UTF-8\", or give "
                          "its charset in the Content-Type",
                          line));
}

/// Returns the number of fields, not counting blank fields at the end.
std::size_t filled_width(csv_fields fields) {
  auto width = fields.size();
  while (width > 0 && trim_cell(fields[width - 1]).empty()) --width;
  return width;
}

bool starts_with_total_label(csv_fields fields) {
  constexpr std::array<std::string_view, 9> labels{
      "total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "somme"};
  const auto first = std::ranges::find_if_not(fields, &std::string_view::empty);
  const auto label = first->substr(0, first->size() - (first->ends_with(':') ? 1 : 0));
  return std::ranges::any_of(labels, [&](auto one) { return equal_ignoring_case(label, one); });
}

/// Reads the text twice: first to infer each column's type, and then to produce the cells.
class csv_table final : public table {
 public:
  result<void> decode(std::string_view bytes, const std::string& charset) {
    text_ = bytes;
    if (!charset.empty() && charset != "utf-8") {
      auto decoded = to_utf8(bytes, charset);
      if (!decoded) return fail(std::move(decoded.error()));
      text_ = decoded_ = std::move(*decoded);
    }
    if (!is_utf8(text_) || text_.find('\0') != std::string_view::npos) return not_utf8(text_);
    return {};
  }

  result<void> infer_columns(const csv_settings& given, const query_hints& hints) {
    layout_ = csv_layout::of(text_, given, hints);
    if (auto read = read_header(); !read) return read;
    std::size_t labelled_total = 0;
    auto observed = each_record([&](std::size_t row, csv_fields fields) {
      has_rows = true;
      labelled_total = starts_with_total_label(fields) ? row : 0;
      for (std::size_t i = 0; i < readers_.size(); ++i) readers_[i].observe(row, fields[i]);
      return result<void>{};
    });
    if (!observed) return observed;
    if (auto named = name_columns(hints); !named) return named;
    if (auto typed = type_columns(given, hints); !typed) return typed;

    if (labelled_total == 0 || given.total_row == total_rule::keep || !adds_up(labelled_total))
      return {};
    if (given.total_row == total_rule::refuse) {
      return fail(
          fault::invalid,
          fmt::format("CSV row {} is a total of the rows above it, which would count twice; "
                      "remove it, or set csv.total_row",
                      labelled_total));
    }
    skipped_row_ = labelled_total;
    return {};
  }

  result<void> each_row(const visitor& visit) const override {
    std::vector<cell> cells(field_indexes_.size());
    return each_record([&](std::size_t row, csv_fields fields) {
      for (std::size_t i = 0; i < cells.size(); ++i) {
        cells[i] = readers_[field_indexes_[i]].read(fields[field_indexes_[i]]);
      }
      return visit(row, cells);
    });
  }

 private:
  result<void> read_header() {
    for (body_.emplace(text_, csv::dialect{layout_.separator});;) {
      const auto more = body_->next();
      if (more && !*more) return {};
      // A title need not be well-formed.
      if (body_->row() < layout_.header_row) continue;
      if (!more) return fail(more.error());
      break;
    }
    const auto names = body_->fields();
    named_width_ = filled_width(names);
    // Rows may omit unnamed columns. Without a limit, a row could cost far more than its bytes.
    constexpr std::size_t max_unnamed = 16;
    const auto width = std::min(names.size(), named_width_ + max_unnamed);
    if (width > max_columns) {
      return fail(fault::invalid,
                  fmt::format("CSV row {} has over {} columns", body_->row(), max_columns));
    }
    for (const auto name : names.first(width)) header_.emplace_back(trim_cell(name));
    readers_.resize(header_.size());
    return {};
  }

  /// Visits the rows that hold data, each with as many fields as the header.
  template <class Visit>
  result<void> each_record(Visit visit) const {
    std::vector<std::string_view> record(header_.size());
    for (auto reader = *body_;;) {
      const auto more = reader.next();
      if (!more) return fail(more.error());
      if (!*more) return {};
      const auto fields = reader.fields();
      const auto used = filled_width(fields);
      if (used == 0 || reader.row() == skipped_row_) continue;
      if (used > header_.size() || fields.size() < named_width_) {
        return fail(fault::invalid,
                    fmt::format("CSV row {} has {} fields, and the header in row {} has {}",
                                reader.row(), fields.size(), body_->row(), header_.size()));
      }
      for (std::size_t i = 0; i < record.size(); ++i) {
        record[i] = i >= used ? "" : (reader.quoted(i) ? fields[i] : trim_cell(fields[i]));
      }
      // Concatenated files repeat their header.
      if (named_width_ > 1 && std::ranges::equal(record, header_)) continue;
      if (auto taken = visit(reader.row(), record); !taken) return taken;
    }
  }

  /// Whether one of this row's numbers is the sum of the others in its column.
  bool adds_up(std::size_t total_row) const {
    std::vector<double> sums(columns.size());
    bool matches = false;
    std::ignore = each_row([&](std::size_t row, std::span<const cell> cells) {
      for (std::size_t i = 0; i < cells.size(); ++i) {
        const auto* integer = std::get_if<std::int64_t>(&cells[i]);
        const auto* real = std::get_if<double>(&cells[i]);
        if (integer == nullptr && real == nullptr) continue;
        const auto number = real != nullptr ? *real : static_cast<double>(*integer);
        // A spreadsheet adds before it rounds for display.
        matches |= row == total_row && std::abs(number - sums[i]) < 0.005 * std::abs(number);
        sums[i] += number;
      }
      return result<void>{};
    });
    return matches;
  }

  result<void> name_columns(const query_hints& hints) {
    auto names = header_;
    make_distinct(names);
    for (std::size_t i = 0; i < names.size(); ++i) {
      const bool repeat = !header_[i].empty() && names[i] != header_[i];
      if (repeat && hints.names(header_[i]) && !hints.names(names[i])) {
        return fail(fault::invalid,
                    fmt::format("CSV row {} has more than one column named {}; rename one",
                                body_->row(), header_[i]));
      }
    }
    match_query_spelling(names, hints.columns);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (header_[i].empty() && readers_[i].empty()) continue;
      field_indexes_.push_back(i);
      columns.push_back({std::move(names[i])});
    }
    return {};
  }

  result<void> type_columns(const csv_settings& given, const query_hints& hints) {
    const auto proved = [&](char mark) {
      return std::ranges::any_of(readers_, [&](const auto& one) { return one.proves(mark); });
    };
    char likely = 0;
    if (proved('.') != proved(',')) likely = proved('.') ? '.' : ',';
    for (std::size_t i = 0; i < columns.size(); ++i) {
      auto& reader = readers_[field_indexes_[i]];
      // Spreadsheets separate with semicolons where the comma is the decimal mark.
      const auto ambiguous =
          reader.decide(given.decimal_separator[0], likely, layout_.separator != ";");
      columns[i].type = reader.type();
      if (!ambiguous) continue;
      const auto place = fmt::format("CSV row {}, column {}: ", ambiguous->row, columns[i].name);
      const std::string cause =
          given.decimal_separator.empty()
              ? " is ambiguous, as the file does not show which mark is the decimal one; write "
                "numbers as 1234.5, or set csv.decimal_separator"
              : " does not fit csv.decimal_separator";
      error ambiguity{fault::invalid, fmt::format("{}a number{}", place, cause),
                      fmt::format("{}{}{}", place, ambiguous->text, cause)};
      if (hints.names(columns[i].name)) return fail(std::move(ambiguity));
      columns[i].ambiguity = std::move(ambiguity);
    }
    return {};
  }

  std::string decoded_;
  std::string_view text_;
  csv_layout layout_;
  /// A reader positioned just after the header row.
  std::optional<csv::reader> body_;
  std::vector<std::string> header_;
  /// The header's width, not counting blank names at its end.
  std::size_t named_width_ = 0;
  std::size_t skipped_row_ = 0;
  std::vector<csv_column> readers_;
  /// The field index of each column. A field with neither a name nor any value is not a column.
  std::vector<std::size_t> field_indexes_;
};

}  // namespace

result<std::unique_ptr<table>> read_csv_table(std::string_view bytes, const csv_settings& given,
                                              const query_hints& hints) {
  auto made = std::make_unique<csv_table>();
  auto read = made->decode(bytes, given.charset).and_then([&] {
    return made->infer_columns(given, hints);
  });
  if (!read) return fail(std::move(read.error()));
  return made;
}

}  // namespace eddy::sql
