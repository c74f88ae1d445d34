#include "bloblang/time/reader.hpp"

#include <fmt/format.h>

#include "bloblang/time/zone.hpp"
#include "core/base/text.hpp"

namespace eddy::bloblang {
namespace {

fallible<cctz::civil_day> date_of(const time_fields& fields) {
  const auto date = fields.day_of_year ? cctz::civil_day{fields.year, 1, *fields.day_of_year}
                                       : cctz::civil_day{fields.year, fields.month.value_or(1),
                                                         fields.day.value_or(1)};
  if (date.year() != fields.year || date.month() != fields.month.value_or(date.month()) ||
      date.day() != fields.day.value_or(date.day())) {
    return refusal("there is no such date");
  }
  return date;
}

}  // namespace

fallible<timestamp> time_fields::resolve() const {
  const auto date = date_of(*this);
  if (!date) return refusal(date.error());
  const int hours = afternoon && hour <= 12 ? (hour % 12) + (*afternoon ? 12 : 0) : hour;
  const cctz::civil_second wall{date->year(), date->month(), date->day(), hours, minute, second};

  if (offset_seconds.value_or(0) == 0 &&
      (zone_name == "UTC" || (zone_name.empty() && !offset_seconds))) {
    return at_wall_clock(wall, {.nanoseconds = nanoseconds, .zone = utc_zone});
  }
  // An abbreviation can mean many offsets. Only the local zone's is understood.
  auto moment = at_wall_clock(wall, {0, nanoseconds, offset_seconds.value_or(0)});
  const auto local = offset_seconds ? in_zone(moment, local_zone)
                                    : at_wall_clock(wall, {0, nanoseconds, 0, local_zone});
  if (local.offset_seconds == offset_seconds.value_or(local.offset_seconds) &&
      (zone_name.empty() || zone_name == abbreviation_of(local))) {
    return local;
  }
  if (!offset_seconds && zone_name != "GMT") {
    return refusal(
        "the zone's abbreviation is not UTC, GMT or the local zone's, so its offset is not known");
  }
  if (zone_name.size() <= moment.abbreviation.size()) {
    std::ranges::copy(zone_name, moment.abbreviation.begin());
  }
  return moment;
}

std::string_view time_reader::take(std::size_t count) { return take_front(rest_, count); }

std::string_view time_reader::take_any(std::string_view characters) {
  return take(rest_.find_first_not_of(characters));
}

bool time_reader::accept(char wanted) { return rest_.starts_with(wanted) && !take(1).empty(); }

void time_reader::expect(char wanted) {
  if (!accept(wanted)) refuse("the format's own text");
}

int time_reader::number(const number_form& form, bool padded) {
  int found = 0;
  std::size_t digits = 0;
  for (; digits < form.max_digits && digit_at(digits); ++digits) {
    found = (found * 10) + (rest_[digits] - '0');
  }
  if (digits < (padded ? form.max_digits : 1) || found < form.least || found > form.most) {
    refuse(form.description);
    return form.least;
  }
  take(digits);
  return found;
}

int time_reader::year_of_century(bool padded) {
  const int found = number(short_year, padded);
  return found + (found < 69 ? 2000 : 1900);
}

int time_reader::name(std::span<const std::string_view> names, std::size_t length,
                      std::string_view description) {
  for (int index = 0; const auto whole : names) {
    const auto wanted = whole.substr(0, length);
    if (equal_ignoring_case(rest_.substr(0, wanted.size()), wanted)) {
      take(wanted.size());
      return index;
    }
    ++index;
  }
  refuse(description);
  return 0;
}

std::uint32_t time_reader::fraction(std::size_t max_digits) {
  if (!digit_at(0)) refuse("a fraction of a second");
  std::uint32_t nanoseconds = 0;
  for (std::uint32_t place = 100'000'000; max_digits > 0 && digit_at(0);
       --max_digits, place /= 10) {
    nanoseconds += static_cast<std::uint32_t>(take(1).front() - '0') * place;
  }
  return nanoseconds;
}

bool time_reader::afternoon() {
  static constexpr std::array<std::string_view, 2> halves = {"AM", "PM"};
  return name(halves, 2, "AM or PM") == 1;
}

std::string_view time_reader::zone_name() {
  const auto found = rest_.starts_with("ChST")
                         ? rest_.substr(0, 4)
                         : rest_.substr(0, rest_.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
  if (found.size() < 3 || found.size() > 5) refuse("a time zone's abbreviation");
  return take(found.size());
}

int time_reader::sign() {
  if (accept('-')) return -1;
  if (!accept('+')) refuse("an offset from UTC");
  return 1;
}

void time_reader::refuse(std::string_view wanted) {
  if (problem_.empty()) {
    problem_ = fmt::format("expected {} at character {}", wanted, size_ - rest_.size() + 1);
  }
  rest_ = {};
}

fallible<void> time_reader::finish() {
  if (!rest_.empty()) refuse("the end");
  if (!problem_.empty()) return refusal(problem_);
  return {};
}

}  // namespace eddy::bloblang
