#include "plugins/lib/archive/shipped_name.hpp"

#include <ctime>

#include <fmt/chrono.h>

#include "core/base/regex.hpp"
#include "core/base/text.hpp"
#include "plugins/lib/archive/segment.hpp"

namespace eddy::archive {
namespace {

/// A record can claim any time. Each of these ends stands for all times beyond it too.
constexpr time_span nameable_times{0, 253'402'300'799'999};

std::optional<std::int64_t> parse_name_time(std::string_view text) {
  static const RE2 shape{R"((\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)\.(\d{3})Z)"};
  std::tm parts{};
  int milliseconds = 0;
  if (!full_match(text, shape, &parts.tm_year, &parts.tm_mon, &parts.tm_mday, &parts.tm_hour,
                  &parts.tm_min, &parts.tm_sec, &milliseconds)) {
    return std::nullopt;
  }
  parts.tm_year -= 1900;
  parts.tm_mon -= 1;
  return (::timegm(&parts) * 1000) + milliseconds;
}

}  // namespace

std::string before_shipped_names(std::int64_t time) {
  return time_in_name(std::clamp(time, nameable_times.first, nameable_times.last));
}

std::string shipped_name(std::string_view segment_name, time_span times) {
  return concatenate({before_shipped_names(times.last), "_", before_shipped_names(times.first), "_",
                      segment_name});
}

std::optional<time_span> times_in_shipped_name(std::string_view name) {
  const auto next_time = [&] {
    const auto text = take_front(name, name.find('_'));
    take_front(name, 1);
    return parse_name_time(text);
  };
  const auto last = next_time();
  const auto first = next_time();
  if (!last || !first || !is_segment_name(name)) return std::nullopt;
  return time_span{*first == nameable_times.first ? time_span::all().first : *first,
                   *last == nameable_times.last ? time_span::all().last : *last};
}

std::string as_key_prefix(std::string_view prefix) {
  while (prefix.starts_with('/')) prefix.remove_prefix(1);
  while (prefix.ends_with('/')) prefix.remove_suffix(1);
  return concatenate({prefix, prefix.empty() ? "" : "/"});
}

}  // namespace eddy::archive
