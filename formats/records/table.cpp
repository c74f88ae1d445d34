#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "formats/csv.hpp"
#include "formats/records.hpp"

namespace eddy::formats {
namespace {

constexpr std::string_view title_hint = "is there a title above the header?";

class table_reader final : public record_reader {
 public:
  table_reader(byte_reader& source, table_settings settings, record_limit limit)
      : source_{source},
        settings_{std::move(settings)},
        limit_{limit},
        rows_{{}, {settings_.separator.value_or(","), settings_.lazy_quotes}},
        width_{settings_.expected_width} {}

  std::optional<record> next() override {
    if (!started_) skip_utf8_bom(source_);
    started_ = true;
    for (;;) {
      const auto found = next_row();
      if (found && !*found) return std::nullopt;
      if (found && is_empty_row()) continue;
      const bool is_header = settings_.has_header && !header_read_;
      if (is_header) check_separator();
      const auto valid = found ? check_row() : fail(found.error());
      if (is_header) {
        if (!valid) throw refusal(valid.error().summary);
        read_header();
        continue;
      }
      auto row = valid ? make_document() : fail(valid.error());
      if (row) return record{.document = std::move(*row)};
      if (!settings_.continue_on_error) throw refusal(row.error().summary);
      return record{.bytes = std::string{raw_},
                    .problem = error{fault::invalid, refusal(row.error().summary).what()}};
    }
  }

 private:
  read_error refusal(std::string_view cause) const {
    return {fault::invalid, fmt::format("line {}: {}", rows_.line(), cause)};
  }

  result<bool> next_row() {
    for (;;) {
      const auto start = rows_.offset();
      auto found = rows_.next();
      const auto size = rows_.offset() - start;
      limit_.check_size(size, source_);
      if (!rows_.reached_end() || ended_) {
        raw_ = source_.data().substr(0, size);
        raw_.remove_prefix(std::min(raw_.find_first_not_of("\r\n"), size));
        raw_ = raw_.substr(0, raw_.find_last_not_of("\r\n") + 1);
        source_.consume(size);
        return found;
      }
      // `fill` may move the buffer and then throw, so drop the view into the buffer first.
      rows_.rewind({});
      if (size == source_.data().size()) ended_ = !source_.fill();
      rows_.rewind(source_.data());
    }
  }

  /// Spreadsheets save a cleared row as a row of empty cells.
  bool is_empty_row() const {
    const auto fields = rows_.fields();
    return fields.size() > 1 ? std::ranges::all_of(fields, &std::string_view::empty)
                             : width_ != 1 && trim(raw_).empty();
  }

  result<void> check_row() {
    if (!is_utf8(raw_)) return fail(fault::invalid, "the text is not UTF-8; save it as UTF-8");
    const auto count = rows_.fields().size();
    if (width_ == 0) width_ = count;
    if (count == width_) return {};
    return fail(fault::invalid,
                fmt::format("expected {} fields, got {}{}{}", width_, count,
                            width_ == 1 ? "; " : "", width_ == 1 ? title_hint : ""));
  }

  void check_separator() const {
    if (settings_.separator) return;
    std::string outside_quotes;
    for (bool quoted = false; const char c : raw_) {
      quoted ^= c == '"';
      if (!quoted) outside_quotes += c;
    }
    for (const char other : {';', '\t', '|'}) {
      if (std::ranges::count(outside_quotes, other) > std::ranges::count(outside_quotes, ',')) {
        throw refusal(fmt::format("the header seems to be separated by {:?}; set the delimiter",
                                  std::string(1, other)));
      }
    }
  }

  void read_header() {
    auto names = rows_.fields();
    if (!settings_.expected_header.empty() &&
        !std::ranges::equal(names, settings_.expected_header)) {
      throw refusal(
          fmt::format("expected the header {}", fmt::join(settings_.expected_header, ",")));
    }
    while (!names.empty() && names.back().empty()) names = names.first(names.size() - 1);
    std::unordered_map<std::string_view, std::size_t> columns;
    for (const auto name : names) {
      header_.emplace_back(name);
      if (const auto [earlier, is_new] = columns.emplace(name, header_.size()); !is_new) {
        throw refusal(
            fmt::format("columns {} and {} have the same name", earlier->second, header_.size()));
      }
    }
    header_read_ = true;
  }

  result<value> make_document() const {
    const auto fields = rows_.fields();
    if (!settings_.has_header) return value::array(fields.begin(), fields.end());
    value::object members;
    members.reserve(header_.size());
    for (std::size_t column = 0; column < fields.size(); ++column) {
      if (column < header_.size()) {
        members.emplace_back(header_[column], fields[column]);
      } else if (!fields[column].empty()) {
        return fail(fault::invalid,
                    fmt::format("column {} has a value but no name; {}", column + 1, title_hint));
      }
    }
    return members;
  }

  byte_reader& source_;
  table_settings settings_;
  record_limit limit_;
  csv::reader rows_;
  std::size_t width_;
  /// The latest row as it was written.
  std::string_view raw_;
  std::vector<value> header_;
  bool header_read_ = false;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace

record_reader_ptr read_table(byte_reader& source, table_settings settings, record_limit limit) {
  return std::make_unique<table_reader>(source, std::move(settings), limit);
}

}  // namespace eddy::formats
