#include "bloblang/time/period.hpp"

#include <algorithm>
#include <array>
#include <bitset>

#include "bloblang/time/timestamp.hpp"
#include "bloblang/time/zone.hpp"

namespace eddy::bloblang {
namespace {

constexpr std::int64_t billion = 1'000'000'000;

struct designator {
  char letter;
  bool after_t;
  wide_integer period::* adds_to;
  int times;
};

constexpr std::array<designator, 7> designators = {{
    {'Y', false, &period::months, 12},
    {'M', false, &period::months, 1},
    {'W', false, &period::days, 7},
    {'D', false, &period::days, 1},
    {'H', true, &period::seconds, 3600},
    {'M', true, &period::seconds, 60},
    {'S', true, &period::seconds, 1},
}};

}  // namespace

fallible<period> period::parse(std::string_view text) {
  const auto malformed = refusal("expected an ISO 8601 duration such as P1Y2M3DT4H5M6S");
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (!text.starts_with('P')) return malformed;
  text.remove_prefix(1);

  period found;
  std::bitset<designators.size()> seen;
  bool after_t = false;
  while (!text.empty()) {
    if (!after_t && text.starts_with('T')) {
      after_t = true;
      text.remove_prefix(1);
      continue;
    }
    const auto end = text.find_first_not_of("-.,0123456789");
    const auto amount = read_billionths(text.substr(0, end));
    const auto* unit = std::ranges::find_if(designators, [&](const designator& one) {
      return end < text.size() && one.letter == text[end] && one.after_t == after_t;
    });
    const auto index = static_cast<std::size_t>(unit - designators.begin());
    if (!amount || unit == designators.end() || seen[index]) return malformed;
    seen.set(index);
    found.*unit->adds_to += *amount * unit->times;
    text.remove_prefix(end + 1);
  }
  if (seen.none()) return malformed;
  return negative ? -found : found;
}

wide_integer period::approximate_nanoseconds() const {
  constexpr std::int64_t seconds_per_day = 86'400;
  constexpr std::int64_t seconds_per_month = 2'629'746;
  return (months * seconds_per_month) + (days * seconds_per_day) + seconds;
}

fallible<timestamp> period::after(timestamp start) const {
  auto roughly = shifted(start, approximate_nanoseconds());
  const auto countable = [](wide_integer amount) {
    return amount % billion == 0 && amount / billion == static_cast<std::int32_t>(amount / billion);
  };
  if (!roughly || (months == 0 && days == 0) || !countable(months) || !countable(days))
    return roughly;

  // As in Bento, a month after 31 January runs over into March.
  const auto wall = wall_clock(start);
  const cctz::civil_second later{wall.year(),
                                 wall.month() + static_cast<std::int64_t>(months / billion),
                                 wall.day() + static_cast<std::int64_t>(days / billion),
                                 wall.hour(),
                                 wall.minute(),
                                 wall.second()};
  return shifted(at_wall_clock(later, start), seconds);
}

}  // namespace eddy::bloblang
