#include "plugins/lib/sql/numbers.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>

#include "core/base/text.hpp"

namespace eddy::sql {
namespace {

/// Copies a number's text into the form that `from_chars` reads.
class number_scanner {
 public:
  static constexpr std::size_t longest = 64;

  explicit number_scanner(std::string_view text) : rest_{text} {}

  bool done() const { return rest_.empty(); }

  bool skip(std::string_view prefix) {
    const bool found = rest_.starts_with(prefix);
    if (found) rest_.remove_prefix(prefix.size());
    return found;
  }

  bool copy_as(std::string_view prefix, char plain) {
    const bool found = skip(prefix);
    if (found) plain_[size_++] = plain;
    return found;
  }

  std::string_view copy_digits() {
    const auto start = size_;
    for (; !rest_.empty() && is_digit(rest_.front()); rest_.remove_prefix(1)) {
      plain_[size_++] = rest_.front();
    }
    return {&plain_[start], size_ - start};
  }

  std::string_view next_group_mark(char decimal_mark) const {
    for (const std::string_view mark :
         {decimal_mark == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f", "\u2019"}) {
      if (rest_.starts_with(mark)) return mark;
    }
    return {};
  }

  template <class Number>
  cell as() const {
    Number number = 0;
    const auto read = std::from_chars(plain_.data(), plain_.data() + size_, number);
    return read.ec == std::errc{} ? cell{number} : cell{};
  }

 private:
  std::string_view rest_;
  std::array<char, longest + 1> plain_;
  std::size_t size_ = 0;
};

std::optional<double> numeral_value(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty() || (!is_digit(text.front()) && text.front() != '.')) return std::nullopt;
  double number = 0;
  const auto read = std::from_chars(text.begin(), text.end(), number);
  if (read.ptr != text.end()) return std::nullopt;
  if (read.ec != std::errc{}) number = std::strtod(std::string{text}.c_str(), nullptr);
  return negative ? -number : number;
}

}  // namespace

parsed_number read_number(std::string_view text, char decimal_mark) {
  if (text.empty() || !is_digit(text.back()) || text.size() > number_scanner::longest) {
    return {};
  }
  number_scanner scan{text};
  const bool plus = !scan.copy_as("-", '-') && !scan.copy_as("\u2212", '-') && scan.skip("+");
  const auto lead = scan.copy_digits();
  if (lead.size() > 1 && lead.front() == '0') return {};
  // With a plus and this many digits, it is a telephone number.
  if (scan.done()) return {plus && lead.size() > 6 ? cell{} : scan.as<std::int64_t>()};

  std::size_t groups = 0;
  const auto mark = scan.next_group_mark(decimal_mark);
  for (; !mark.empty() && scan.skip(mark); ++groups) {
    if (lead.empty() || lead == "0" || lead.size() > 3 || scan.copy_digits().size() != 3) return {};
  }
  if (scan.done()) return {scan.as<std::int64_t>(), groups > 1 && (mark == "." || mark == " ")};

  const bool fraction = scan.copy_as({&decimal_mark, 1}, '.');
  if (fraction ? scan.copy_digits().empty() : lead.empty()) return {};
  if (scan.copy_as("e", 'e') || scan.copy_as("E", 'e')) {
    // A program writes `1e+05`, and `12E3` is a product code.
    if (!scan.copy_as("-", '-') && !scan.skip("+") && !fraction) return {};
    scan.copy_digits();
  }
  return {scan.done() ? scan.as<double>() : cell{}};
}

bool converts_in_sqlite(std::string_view text) { return numeral_value(text).has_value(); }

std::optional<quantity> read_quantity(std::string_view text) {
  constexpr std::string_view digits = "0123456789";
  const auto start = text.find_first_of(digits);
  if (start == std::string_view::npos) return std::nullopt;
  const auto end = text.find_last_of(digits) + 1;
  const auto lead = text.substr(0, start);
  const auto number = text.substr(start, end - start);
  const auto by_point = read_number(number, '.');
  const auto read = by_point ? by_point : read_number(number, ',');
  if (read ? read.may_be_identifier : !converts_in_sqlite(text)) return std::nullopt;
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_letter = [&](char c) { return is_capital(c) || (c >= 'a' && c <= 'z'); };
  const bool currency = lead.find('$') != std::string_view::npos ||
                        (lead.size() == 4 && lead.back() == ' ' &&
                         std::ranges::all_of(lead.substr(0, 3), is_capital));
  if (!currency && std::ranges::any_of(lead, is_letter)) return std::nullopt;
  quantity found;
  for (const auto side : {lead, text.substr(end)}) {
    std::ranges::copy_if(side, std::back_inserter(found.letters), is_letter);
  }
  if (text.substr(0, end).find_first_of("-(e") == std::string_view::npos) {
    found.width = start + std::min(number.size(), number.rfind(read && !by_point ? ',' : '.'));
  }
  return found;
}

int compare_numerals(std::string_view a, std::string_view b, numeral_order order) {
  if (order == numeral_order::bytes) return a.compare(b);
  const auto first = numeral_value(trim(a));
  const auto second = numeral_value(trim(b));
  if (first.has_value() != second.has_value()) {
    return trim(first ? b : a).empty() == first.has_value() ? 1 : -1;
  }
  if (first != second) return first < second ? -1 : 1;
  // From 2^53 on, different integers can be the same double.
  const bool exact = first && std::abs(*first) < 0x1p53;
  if (exact && order == numeral_order::value) return 0;
  return first && *first < 0 ? b.compare(a) : a.compare(b);
}

bool is_placeholder(std::string_view text) {
  constexpr std::array<std::string_view, 8> words{"na",  "n/a",  "#n/a", "null",
                                                  "nan", "none", "-",    "\u2014"};
  return std::ranges::any_of(words, [&](auto word) { return equal_ignoring_case(text, word); });
}

}  // namespace eddy::sql
