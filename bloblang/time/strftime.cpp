#include "bloblang/time/strftime.hpp"

#include <array>
#include <clocale>
#include <ctime>

#include <fmt/format.h>

#include "bloblang/time/layout.hpp"
#include "bloblang/time/reader.hpp"
#include "bloblang/time/zone.hpp"

namespace eddy::bloblang {
namespace {

constexpr std::size_t widest_field = 1024;

/// Returns the expansion of a shorthand such as `%F`, or an empty string for any other conversion.
std::string_view expansion_of(char conversion) {
  switch (conversion) {
    case 'c':
      return "%a %b %e %H:%M:%S %Y";
    case '+':
      return "%a %b %e %H:%M:%S %Z %Y";
    case 'F':
      return "%Y-%m-%d";
    case 'D':
    case 'x':
      return "%m/%d/%y";
    case 'v':
      return "%e-%b-%Y";
    case 'T':
    case 'X':
      return "%H:%M:%S";
    case 'r':
      return "%I:%M:%S %p";
    case 'R':
      return "%H:%M";
    default:
      return {};
  }
}

/// Consumes a directive with its flags, such as `%-d`, or else the text up to the next one.
std::string_view take_directive(std::string_view& format) {
  const auto last = format.starts_with('%') ? format.find_first_not_of("-_^#:0123456789", 1)
                                            : std::min(format.find('%'), format.size()) - 1;
  const auto taken = last < format.size() ? format.substr(0, last + 1) : format;
  format.remove_prefix(taken.size());
  return taken;
}

class strftime_writer {
 public:
  explicit strftime_writer(timestamp moment)
      : moment_{moment}, zone_name_{abbreviation_of(moment)} {
    const std::time_t wall = moment.seconds + moment.offset_seconds;
    gmtime_r(&wall, &parts_);
    if (zone_name_.empty()) zone_name_ = time_layout{"-0700"}.format(moment);
    parts_.tm_gmtoff = moment.offset_seconds;
    parts_.tm_zone = zone_name_.c_str();
  }

  fallible<std::string> write(std::string_view format) const {
    std::string text;
    while (!format.empty()) {
      const auto directive = take_directive(format);
      if (!directive.starts_with('%')) {
        text += directive;
      } else if (auto field = write_directive(directive)) {
        text += *field;
      } else {
        return field;
      }
    }
    return text;
  }

 private:
  /// Formats one directive. It handles those that the C library lacks or would compute in the local
  /// zone, and passes the rest on.
  fallible<std::string> write_directive(std::string_view directive) const {
    if (directive == "%+" || directive == "%v" || directive == "%F")
      return write(expansion_of(directive.back()));
    if (directive == "%Y") return fmt::format("{:04}", wall_clock(moment_).year());
    if (directive == "%:z") return time_layout{"-07:00"}.format(moment_);
    if (directive == "%::z") return time_layout{"-07:00:00"}.format(moment_);
    if (directive.ends_with('s')) return std::to_string(moment_.seconds);
    if (directive == "%-f") return std::to_string(moment_.nanoseconds / 1000);
    if (directive.ends_with('f')) return fmt::format("{:06}", moment_.nanoseconds / 1000);

    static auto* const english = newlocale(LC_TIME_MASK, "C", nullptr);
    std::array<char, widest_field + 1> field{};
    const auto size =
        strftime_l(field.data(), field.size(), std::string{directive}.c_str(), &parts_, english);
    if (size == 0) return refusal("a field of the format is too wide");
    return std::string{field.data(), size};
  }

  timestamp moment_;
  std::string zone_name_;
  std::tm parts_{};
};

/// Parses a time by a `strptime` format. The C library's version has no fractions, skips zone names
/// and accepts 31 February.
class strptime_reader {
 public:
  explicit strptime_reader(std::string_view text) : in_{text} {}

  fallible<timestamp> read(std::string_view format) && {
    read_format(format);
    if (!understood_) return refusal("the format has a conversion that cannot be parsed");
    if (const auto done = in_.finish(); !done) return refusal(done.error());
    if (since_epoch_) {
      const timestamp moment{*since_epoch_, found_.nanoseconds, found_.offset_seconds.value_or(0)};
      return found_.offset_seconds ? moment : in_zone(moment, utc_zone);
    }
    if (century_) found_.year = (*century_ * 100) + (found_.year % 100);
    if (week_ && !found_.day && !found_.day_of_year) use_week();
    return found_.resolve();
  }

 private:
  void read_format(std::string_view format) {
    while (!format.empty()) {
      const auto directive = take_directive(format);
      if (!directive.starts_with('%')) {
        for (const char wanted : directive) in_.expect(wanted);
      } else if (const auto parts = expansion_of(directive.back()); !parts.empty()) {
        read_format(parts);
      } else if (directive.size() == 1 ||
                 !(read_date(directive.back()) || read_time(directive.back()))) {
        understood_ = false;
      }
    }
  }

  bool read_date(char conversion) {
    static constexpr auto whole = std::string_view::npos;
    switch (conversion) {
      case 'Y':
      case 'G':
        found_.year = in_.number(time_reader::year);
        return true;
      case 'y':
      case 'g':
        found_.year = in_.year_of_century(false);
        return true;
      case 'C':
        century_ = in_.number({"a century", 0, 99});
        return true;
      case 'm':
        found_.month = in_.number(time_reader::month);
        return true;
      case 'B':
      case 'b':
      case 'h':
        found_.month = in_.name(month_names, conversion == 'B' ? whole : 3, "a month's name") + 1;
        return true;
      case 'A':
      case 'a':
        weekday_ = in_.name(weekday_names, conversion == 'A' ? whole : 3, "a day of the week");
        return true;
      case 'w':
      case 'u':
        weekday_ = (in_.number({"a day of the week", 0, 7, 1}) + 6) % 7;
        return true;
      case 'U':
      case 'V':
      case 'W':
        week_ = {conversion, in_.number({"a week", 0, 53})};
        return true;
      case 'e':
        in_.accept(' ');
        [[fallthrough]];
      case 'd':
        found_.day = in_.number(time_reader::day);
        return true;
      case 'j':
        found_.day_of_year = in_.number(time_reader::day_of_year);
        return true;
      default:
        return false;
    }
  }

  bool read_time(char conversion) {
    if (conversion == 'k' || conversion == 'l') in_.accept(' ');
    switch (conversion) {
      case 'k':
      case 'H':
        found_.hour = in_.number(time_reader::hour);
        return true;
      case 'l':
      case 'I':
        found_.hour = in_.number(time_reader::hour_of_12) % 12;
        return true;
      case 'p':
      case 'P':
        found_.afternoon = in_.afternoon();
        return true;
      case 'M':
        found_.minute = in_.number(time_reader::minute);
        return true;
      case 'S':
        found_.second = in_.number({"a second", 0, 60});
        return true;
      case 'f':
        found_.nanoseconds = in_.fraction(6);
        return true;
      case 's':
        read_since_epoch();
        return true;
      case 'Z':
        found_.zone_name = in_.zone_name();
        return true;
      case 'z':
        read_offset();
        return true;
      case 't':
      case 'n':
        if (in_.take_any(" \t\n\v\f\r").empty()) in_.refuse("a space");
        return true;
      case '%':
        in_.expect('%');
        return true;
      default:
        return false;
    }
  }

  /// Reads at most ten digits, so that `%s%f` can read milliseconds and microseconds.
  void read_since_epoch() {
    std::int64_t seconds = in_.number({"seconds since 1970", 0, 999'999'999, 9});
    if (in_.digit_at(0)) seconds = (seconds * 10) + in_.number({"a digit", 0, 9, 1});
    since_epoch_ = seconds;
  }

  void read_offset() {
    if (in_.accept('Z')) {
      found_.zone_name = "UTC";
      return;
    }
    const int sign = in_.sign();
    int seconds = in_.number(time_reader::hour, true) * 3600;
    if (in_.accept(':') || in_.digit_at(1)) seconds += in_.number(time_reader::minute, true) * 60;
    if (in_.digit_at(2) && in_.accept(':')) seconds += in_.number(time_reader::second, true);
    found_.offset_seconds = sign * seconds;
  }

  /// Week 1 starts on the first Sunday for `%U` and the first Monday for `%W`. For `%V` it is the
  /// week that has 4 January.
  void use_week() {
    const auto [conversion, number] = *week_;
    const int first_day = conversion == 'U' ? 6 : 0;
    const cctz::civil_day before_week_one{found_.year, 1, conversion == 'V' ? -3 : 0};
    const auto date = cctz::next_weekday(before_week_one, static_cast<cctz::weekday>(first_day)) +
                      (((number - 1) * 7) + ((weekday_.value_or(first_day) - first_day + 7) % 7));
    found_.year = date.year();
    found_.month = date.month();
    found_.day = date.day();
  }

  time_reader in_;
  time_fields found_{.year = 1900};
  std::optional<std::int64_t> century_;
  /// From 0 for Monday.
  std::optional<int> weekday_;
  std::optional<std::pair<char, int>> week_;
  std::optional<std::int64_t> since_epoch_;
  bool understood_ = true;
};

}  // namespace

fallible<std::string> format_with_strftime(timestamp moment, std::string_view format) {
  return strftime_writer{moment}.write(format);
}

fallible<timestamp> parse_with_strptime(std::string_view text, std::string_view format) {
  return strptime_reader{text}.read(format);
}

}  // namespace eddy::bloblang
