#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "bloblang/outcome.hpp"
#include "core/base/text.hpp"

namespace eddy::bloblang {

inline constexpr std::array<std::string_view, 12> month_names = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};
/// In the order of `cctz::weekday`.
inline constexpr std::array<std::string_view, 7> weekday_names = {
    "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};

/// The fields parsed from a text, before they are resolved to a timestamp.
struct time_fields {
  std::int64_t year = 0;
  std::optional<int> month;
  std::optional<int> day;
  std::optional<int> day_of_year;
  int hour = 0;
  int minute = 0;
  int second = 0;
  std::uint32_t nanoseconds = 0;
  std::optional<bool> afternoon;
  std::optional<int> offset_seconds;
  std::string_view zone_name;

  /// Without an offset or a zone's name, the time is in UTC.
  fallible<timestamp> resolve() const;
};

struct number_form {
  /// For the error message, such as "an hour".
  std::string_view description;
  int least = 0;
  int most = 0;
  std::size_t max_digits = 2;
};

/// Consumes the parts of a time from the front of a text. The first mismatch is remembered for
/// `finish`, and later calls return harmless values, so callers need not check each step.
class time_reader {
 public:
  static constexpr number_form year{"a year", 0, 9999, 4};
  static constexpr number_form short_year{"a year", 0, 99};
  static constexpr number_form month{"a month", 1, 12};
  static constexpr number_form day{"a day", 1, 31};
  static constexpr number_form day_of_year{"a day of the year", 1, 366, 3};
  static constexpr number_form hour{"an hour", 0, 23};
  static constexpr number_form hour_of_12{"an hour", 0, 12};
  static constexpr number_form minute{"a minute", 0, 59};
  static constexpr number_form second{"a second", 0, 59};

  explicit time_reader(std::string_view text) : rest_{text}, size_{text.size()} {}

  std::string_view rest() const { return rest_; }
  bool digit_at(std::size_t index) const { return index < rest_.size() && is_digit(rest_[index]); }

  std::string_view take(std::size_t count);
  /// Consumes the longest run of those characters, which may be empty.
  std::string_view take_any(std::string_view characters);
  bool accept(char wanted);
  void expect(char wanted);
  /// Consumes a number. With `padded`, it must have all `max_digits` digits.
  int number(const number_form& form, bool padded = false);
  /// Consumes a two-digit year, which stands for 1969 to 2068.
  int year_of_century(bool padded);
  /// Consumes one of `names`, cut to `length` and in any letter case. Returns its index.
  int name(std::span<const std::string_view> names, std::size_t length,
           std::string_view description);
  /// Consumes the digits after a decimal point. Returns them as nanoseconds.
  std::uint32_t fraction(std::size_t max_digits = std::string_view::npos);
  /// Consumes AM or PM. Returns true for PM.
  bool afternoon();
  /// Consumes an abbreviation such as "CET".
  std::string_view zone_name();
  /// Consumes a sign. Returns 1 or -1.
  int sign();

  void refuse(std::string_view wanted);
  /// Fails if a part did not match, or if text is left over.
  fallible<void> finish();

 private:
  std::string_view rest_;
  std::size_t size_;
  std::string problem_;
};

}  // namespace eddy::bloblang
