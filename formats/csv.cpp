#include "formats/csv.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/encoding/utf8.hpp"

namespace eddy::csv {
namespace {

constexpr bool is_line_break(char c) { return c == '\n' || c == '\r'; }

}  // namespace

bool is_separator(std::string_view text) {
  if (text.empty() || text[0] == '"' || text[0] == '\0' || is_line_break(text[0])) return false;
  return utf8::take(text) != utf8::invalid && text.empty();
}

reader::reader(std::string_view text, dialect options) : text_{text}, dialect_{std::move(options)} {
  if (text_.starts_with(utf8::byte_order_mark)) at_ = utf8::byte_order_mark.size();
}

void reader::rewind(std::string_view text) {
  text_ = text;
  at_ = 0;
  line_ = line_before_;
  row_ = row_before_;
}

result<bool> reader::next() {
  line_before_ = line_;
  row_before_ = row_;
  fields_.clear();
  quoted_.clear();
  scratch_.clear();
  copied_.clear();
  for (; at_ < text_.size() && is_line_break(text_[at_]); ++row_) skip_line_break();
  reached_end_ = at_ == text_.size();
  if (reached_end_) return false;

  ++row_;
  row_line_ = line_;
  for (;;) {
    const bool in_quotes = at_ < text_.size() && text_[at_] == '"';
    if (auto read = in_quotes ? read_quoted() : read_plain(); !read) return fail(read.error());
    quoted_.push_back(in_quotes ? 1 : 0);
    if (at_ == text_.size() || is_line_break(text_[at_])) break;
    at_ += dialect_.separator.size();
  }
  skip_line_break();
  for (const auto& copy : copied_) {
    fields_[copy.index] = std::string_view{scratch_}.substr(copy.start, copy.size);
  }
  return true;
}

bool reader::at_separator(std::size_t place) const {
  return text_[place] == dialect_.separator[0] &&
         (dialect_.separator.size() == 1 || text_.substr(place).starts_with(dialect_.separator));
}

bool reader::ends_field(std::size_t place) const {
  return place == text_.size() || is_line_break(text_[place]) || at_separator(place);
}

void reader::skip_line_break() {
  if (at_ < text_.size() && text_[at_] == '\r') ++at_;
  reached_end_ = at_ == text_.size();
  if (!reached_end_ && text_[at_] == '\n') ++at_;
  ++line_;
}

result<void> reader::read_plain() {
  const char separator = dialect_.separator[0];
  const char* const data = text_.data();
  const std::size_t size = text_.size();
  std::size_t end = at_;
  for (; end < size; ++end) {
    const char c = data[end];
    if (c != separator && c != '"' && !is_line_break(c)) continue;
    if (ends_field(end)) break;
    if (c == '"' && !dialect_.lazy_quotes)
      return malformed("has a quote but does not start with one");
  }
  fields_.emplace_back(data + at_, end - at_);
  at_ = end;
  return {};
}

result<void> reader::read_quoted() {
  const std::size_t start = at_ + 1;
  std::size_t end = start;
  bool escapes = false;
  for (;; ++end) {
    end = std::min(text_.find('"', end), text_.size());
    if (end == text_.size() || ends_field(end + 1)) break;
    if (text_[end + 1] == '"') {
      escapes = true;
      ++end;
    } else if (!dialect_.lazy_quotes) {
      break;
    }
  }
  const auto inner = text_.substr(start, end - start);
  const auto breaks = static_cast<std::size_t>(std::ranges::count(inner, '\n'));
  line_ += breaks;
  at_ = std::min(end + 1, text_.size());
  if (end == text_.size() && !dialect_.lazy_quotes)
    return malformed("opens a quote that never closes");
  if (!ends_field(at_)) return malformed("goes on after its closing quote");
  if (escapes || breaks > 0) unescape(inner);
  fields_.push_back(inner);
  return {};
}

void reader::unescape(std::string_view inner) {
  const std::size_t start = scratch_.size();
  for (std::size_t i = 0; i < inner.size(); ++i) {
    const auto pair = inner.substr(i, 2);
    if (pair == "\"\"" || pair == "\r\n") ++i;
    scratch_ += inner[i];
  }
  copied_.push_back({fields_.size(), start, scratch_.size() - start});
}

tl::unexpected<error> reader::malformed(std::string_view cause) {
  at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
  skip_line_break();
  return fail(fault::invalid,
              fmt::format("CSV row {}: field {} {}", row_, fields_.size() + 1, cause));
}

void writer::field(std::string_view content) {
  if (!first_in_row_) out_ += ',';
  first_in_row_ = false;
  // A spreadsheet that expects another separator would start a new cell at these.
  const bool needs_quotes = std::ranges::any_of(content, [](char c) {
    return c == '"' || is_line_break(c) || c == ',' || c == ';' || c == '\t';
  });
  // At the start of a file, readers would drop a byte order mark.
  if (!needs_quotes && !content.starts_with(utf8::byte_order_mark)) {
    out_ += content;
    return;
  }
  out_ += '"';
  for (const char c : content) {
    if (c == '"') out_ += '"';
    out_ += c;
  }
  out_ += '"';
}

void writer::text(std::string_view content) {
  constexpr std::string_view formula_starts = "=+-@\t\r\n";
  const auto first = content.find_first_not_of(' ');
  if (first == std::string_view::npos ||
      formula_starts.find(content[first]) == std::string_view::npos) {
    field(content);
  } else {
    field("'" + std::string{content});
  }
}

void writer::end_row() {
  // A lone empty field would be an empty line, which readers skip.
  if (!first_in_row_ && out_.size() == row_start_) out_ += "\"\"";
  out_ += "\r\n";
  row_start_ = out_.size();
  first_in_row_ = true;
}

}  // namespace eddy::csv
