#include "bloblang/time/layout.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "bloblang/time/reader.hpp"
#include "bloblang/time/zone.hpp"

namespace eddy::bloblang {

/// The spelling tells the forms of a field apart: a leading `0` pads with zeros, `_` with spaces.
enum class time_layout::field : std::uint8_t {
  literal,
  year,
  short_year,
  month_name,
  month,
  weekday,
  day,
  day_of_year,
  hour,
  hour_of_12,
  half_of_day,
  minute,
  second,
  fraction,
  offset,
  zone_name,
};

namespace {

using field = time_layout::field;
using piece = time_layout::piece;

/// Each entry comes before any entry that is a prefix of it, so the longest match wins.
constexpr auto layout_spellings = std::to_array<std::pair<std::string_view, field>>({
    {"January", field::month_name},
    {"Jan", field::month_name},
    {"Monday", field::weekday},
    {"Mon", field::weekday},
    {"MST", field::zone_name},
    {"2006", field::year},
    {"002", field::day_of_year},
    {"__2", field::day_of_year},
    {"01", field::month},
    {"02", field::day},
    {"03", field::hour_of_12},
    {"04", field::minute},
    {"05", field::second},
    {"06", field::short_year},
    {"15", field::hour},
    {"_2", field::day},
    {"1", field::month},
    {"2", field::day},
    {"3", field::hour_of_12},
    {"4", field::minute},
    {"5", field::second},
    {"PM", field::half_of_day},
    {"pm", field::half_of_day},
    {"-070000", field::offset},
    {"-07:00:00", field::offset},
    {"-0700", field::offset},
    {"-07:00", field::offset},
    {"-07", field::offset},
    {"Z070000", field::offset},
    {"Z07:00:00", field::offset},
    {"Z0700", field::offset},
    {"Z07:00", field::offset},
    {"Z07", field::offset},
});

bool has_between(std::string_view text, std::size_t index, char least, char most) {
  return index < text.size() && text[index] >= least && text[index] <= most;
}

/// Returns the field that `text` starts with, or else its first character as a literal.
piece first_piece(std::string_view text) {
  if (text.size() > 1 && (text[0] == '.' || text[0] == ',') && (text[1] == '0' || text[1] == '9')) {
    const auto end = text.find_first_not_of(text[1], 1);
    if (!has_between(text, end, '0', '9'))
      return {field::fraction, std::string{text.substr(0, end)}};
  }
  for (const auto& [spelling, shows] : layout_spellings) {
    if (!text.starts_with(spelling)) continue;
    const bool starts_a_word =
        (spelling == "Jan" || spelling == "Mon") && has_between(text, 3, 'a', 'z');
    if (!starts_a_word && !text.starts_with("_2006")) return {shows, std::string{spelling}};
  }
  return {field::literal, {text.front()}};
}

/// Returns how much of a name to use: three letters for "Jan" and "Mon", and otherwise all of it.
std::size_t name_length(const piece& part) {
  return part.spelling.size() == 3 ? 3 : std::string_view::npos;
}

/// Returns how many of hours, minutes and seconds an offset's format has.
std::size_t offset_parts(std::string_view spelling) {
  return (spelling.size() - static_cast<std::size_t>(std::ranges::count(spelling, ':'))) / 2;
}

std::string write_offset(int seconds, std::string_view spelling) {
  if (seconds == 0 && spelling.starts_with('Z')) return "Z";
  const int size = std::abs(seconds);
  const std::array parts{size / 3600, size / 60 % 60, size % 60};
  return fmt::format("{}{:02}", seconds < 0 ? '-' : '+',
                     fmt::join(std::span{parts}.first(offset_parts(spelling)),
                               spelling.find(':') != std::string_view::npos ? ":" : ""));
}

std::string write_fraction(std::uint32_t nanoseconds, std::string_view spelling) {
  auto digits = fmt::format("{:09}", nanoseconds).substr(0, spelling.size() - 1);
  if (spelling.ends_with('9')) digits.erase(digits.find_last_not_of('0') + 1);
  return digits.empty() ? digits : spelling.front() + digits;
}

std::string write_piece(const piece& part, timestamp moment, cctz::civil_second wall) {
  const auto number = [&](std::int64_t shown) {
    auto digits = std::to_string(std::abs(shown));
    const auto width = std::max(part.spelling.size(), digits.size());
    digits.insert(0, width - digits.size(), part.spelling.starts_with('_') ? ' ' : '0');
    return shown < 0 ? '-' + digits : digits;
  };
  switch (part.shows) {
    case field::literal:
      break;
    case field::year:
      return number(wall.year());
    case field::short_year:
      return number(std::max<std::int64_t>(wall.year(), 0) % 100);
    case field::month_name:
      return std::string{month_names.at(wall.month() - 1).substr(0, name_length(part))};
    case field::month:
      return number(wall.month());
    case field::weekday:
      return std::string{
          weekday_names.at(static_cast<std::size_t>(cctz::get_weekday(cctz::civil_day{wall})))
              .substr(0, name_length(part))};
    case field::day:
      return number(wall.day());
    case field::day_of_year:
      return number(cctz::get_yearday(cctz::civil_day{wall}));
    case field::hour:
      return number(wall.hour());
    case field::hour_of_12:
      return number(((wall.hour() + 11) % 12) + 1);
    case field::half_of_day:
      if (wall.hour() >= 12) break;
      return part.spelling == "PM" ? "AM" : "am";
    case field::minute:
      return number(wall.minute());
    case field::second:
      return number(wall.second());
    case field::fraction:
      return write_fraction(moment.nanoseconds, part.spelling);
    case field::offset:
      return write_offset(moment.offset_seconds, part.spelling);
    case field::zone_name:
      const auto name = abbreviation_of(moment);
      return name.empty() ? write_offset(moment.offset_seconds, "-0700") : name;
  }
  return part.spelling;
}

/// Matches literal text. A space matches any number of spaces.
void read_literal(time_reader& in, std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != ' ') {
      in.expect(text[at]);
    } else if ((at == 0 || text[at - 1] != ' ') && !in.rest().empty()) {
      in.expect(' ');
      in.take_any(" ");
    }
  }
}

void read_offset(time_reader& in, std::string_view spelling, time_fields& out) {
  if (spelling.starts_with('Z') && in.accept('Z')) {
    out.zone_name = "UTC";
    return;
  }
  const int sign = in.sign();
  int seconds = in.number({"an offset from UTC", 0, 24}, true) * 3600;
  for (std::size_t part = 1; part < offset_parts(spelling); ++part) {
    if (spelling.find(':') != std::string_view::npos) in.expect(':');
    seconds += in.number({"an offset from UTC", 0, 60}, true) * (part == 1 ? 60 : 1);
  }
  out.offset_seconds = sign * seconds;
}

/// Reads a name such as "CET", or a numeric one such as "+04", "+0530" or "GMT+4".
void read_zone_name(time_reader& in, time_fields& out) {
  const auto at_number = [&] {
    return (in.rest().starts_with('+') || in.rest().starts_with('-')) && in.digit_at(1);
  };
  const auto name = at_number() ? "" : in.zone_name();
  if (!at_number() || !(name.empty() || name == "GMT")) {
    out.zone_name = name;
    return;
  }
  const int sign = in.sign();
  const int hours = in.number(time_reader::hour);
  const int minutes = in.digit_at(0) ? in.number(time_reader::minute, true) : 0;
  out.offset_seconds = out.offset_seconds.value_or(sign * ((hours * 60) + minutes) * 60);
}

/// Reads a fraction if a decimal point or comma and a digit come next. Otherwise returns 0.
std::uint32_t read_any_fraction(time_reader& in) {
  return in.digit_at(1) && (in.accept('.') || in.accept(',')) ? in.fraction() : 0;
}

std::uint32_t read_fraction(time_reader& in, std::string_view spelling) {
  if (spelling.ends_with('9')) return read_any_fraction(in);
  const auto digits = spelling.size() - 1;
  const auto before = in.rest().size();
  const auto nanoseconds = in.accept('.') || in.accept(',') ? in.fraction(digits) : 0;
  if (before - in.rest().size() != digits + 1) in.refuse("as many decimals as the format has");
  return nanoseconds;
}

void read_piece(time_reader& in, const piece& part, time_fields& out) {
  const bool padded = part.spelling.starts_with('0');
  if (part.shows != field::literal && part.spelling.starts_with('_')) in.take_any(" ");
  switch (part.shows) {
    case field::literal:
      read_literal(in, part.spelling);
      break;
    case field::year:
      out.year = in.number(time_reader::year, true);
      break;
    case field::short_year:
      out.year = in.year_of_century(true);
      break;
    case field::month_name:
      out.month = in.name(month_names, name_length(part), "a month's name") + 1;
      break;
    case field::month:
      out.month = in.number(time_reader::month, padded);
      break;
    case field::weekday:
      in.name(weekday_names, name_length(part), "a day of the week");
      break;
    case field::day:
      out.day = in.number(time_reader::day, padded);
      break;
    case field::day_of_year:
      out.day_of_year = in.number(time_reader::day_of_year, padded);
      break;
    case field::hour:
      out.hour = in.number(time_reader::hour);
      break;
    case field::hour_of_12:
      out.hour = in.number(time_reader::hour_of_12, padded);
      break;
    case field::half_of_day:
      out.afternoon = in.afternoon();
      break;
    case field::minute:
      out.minute = in.number(time_reader::minute, padded);
      break;
    case field::second:
      out.second = in.number(time_reader::second, padded);
      break;
    case field::fraction:
      out.nanoseconds = read_fraction(in, part.spelling);
      break;
    case field::offset:
      read_offset(in, part.spelling, out);
      break;
    case field::zone_name:
      read_zone_name(in, out);
      break;
  }
}

}  // namespace

time_layout::time_layout(std::string_view text) {
  while (!text.empty()) {
    auto next = first_piece(text);
    text.remove_prefix(next.spelling.size());
    if (next.shows == field::literal && !pieces_.empty() &&
        pieces_.back().shows == field::literal) {
      pieces_.back().spelling += next.spelling;
    } else {
      pieces_.push_back(std::move(next));
    }
  }
}

std::string time_layout::format(timestamp moment) const {
  const auto wall = wall_clock(moment);
  std::string text;
  for (const auto& part : pieces_) text += write_piece(part, moment, wall);
  return text;
}

fallible<timestamp> time_layout::parse(std::string_view text) const {
  time_reader in{text};
  time_fields found;
  for (auto part = pieces_.begin(); part != pieces_.end(); ++part) {
    read_piece(in, *part, found);
    // Seconds may have a fraction that the layout does not show.
    const bool fraction_shown = part + 1 != pieces_.end() && part[1].shows == field::fraction;
    if (part->shows == field::second && !fraction_shown) {
      found.nanoseconds = read_any_fraction(in);
    }
  }
  return in.finish().and_then([&] { return found.resolve(); });
}

}  // namespace eddy::bloblang
