#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "bloblang/time/layout.hpp"
#include "bloblang/time/period.hpp"
#include "bloblang/time/strftime.hpp"
#include "bloblang/time/timestamp.hpp"
#include "bloblang/time/zone.hpp"
#include "core/config/units.hpp"

namespace eddy::bloblang {
namespace {

/// Limits a format's length. It may come from a message, and a short directive can expand to
/// hundreds of characters.
fallible<void> check_time_format(const value& format) {
  if (format.text().size() > 4096) return refusal("it is longer than 4096 bytes");
  return {};
}

fallible<prepared_ptr> prepare_layout(const value& format) {
  return check_time_format(format).map(
      [&]() -> prepared_ptr { return std::make_shared<time_layout>(format.text()); });
}

fallible<prepared_ptr> prepare_strftime(const value& format) {
  return check_time_format(format).map([] { return prepared_ptr{}; });
}

fallible<prepared_ptr> prepare_zone(const value& name) {
  return find_zone(name.text()).map([](zone_id found) -> prepared_ptr {
    return std::make_shared<zone_id>(found);
  });
}

fallible<prepared_ptr> prepare_period(const value& text) {
  return period::parse(text.text()).map([](period found) -> prepared_ptr {
    return std::make_shared<period>(found);
  });
}

timestamp moment_of(const call& c) { return c.target().as_timestamp(); }

/// Returns the target, in the zone that the second argument names, if given.
timestamp shown_moment(const call& c) {
  return c.given(1) ? in_zone(moment_of(c), c.prepared<zone_id>(1)) : moment_of(c);
}

/// Fails outside the years 0 to 9999, since a value holds only what RFC 3339 can write.
outcome timestamp_result(const call& c, const fallible<timestamp>& moment) {
  if (!moment) return c.fail(moment.error(), c.target());
  const auto year = wall_clock(*moment).year();
  if (year < 0 || year > 9999) return c.fail("the year is not between 0 and 9999");
  return *moment;
}

outcome nanoseconds_result(const call& c, wide_integer count) {
  if (count != static_cast<std::int64_t>(count))
    return c.fail("the result does not fit in a 64-bit integer");
  return static_cast<std::int64_t>(count);
}

outcome parse_by_layout(call& c) {
  return timestamp_result(c, c.prepared<time_layout>(0).parse(c.text()));
}

outcome parse_by_strptime(call& c) {
  return timestamp_result(c, parse_with_strptime(c.text(), c.text(0)));
}

template <builtin::implementation Parse>
outcome parse_to_string(call& c) {
  auto moment = Parse(c);
  return moment.failed() ? moment : to_text(*moment);
}

template <std::int64_t PerSecond>
outcome count_since_epoch(call& c) {
  const auto moment = moment_of(c);
  return nanoseconds_result(c, (wide_integer{moment.seconds} * PerSecond) +
                                   (moment.nanoseconds / (nanoseconds_per_second / PerSecond)));
}

outcome round_moment(call& c) {
  // Go counts from 1 January of the year 1, a Monday, so a time rounded to weeks falls on a Monday.
  constexpr wide_integer year_one = wide_integer{-62'135'596'800} * nanoseconds_per_second;
  const wide_integer step = std::max<std::int64_t>(c.integer(0), 1);
  const auto past = (((nanoseconds_since_epoch(moment_of(c)) - year_one) % step) + step) % step;
  return timestamp_result(c, shifted(moment_of(c), past * 2 < step ? -past : step - past));
}

void add_time_formats(library& to) {
  const parameter layout{.name = "format", .accepts = type::text, .prepare = prepare_layout};
  const parameter directives{.name = "format", .accepts = type::text, .prepare = prepare_strftime};
  const parameter any_zone{
      .name = "tz", .accepts = type::text, .optional = true, .prepare = prepare_zone};

  to.method(
        "ts_format", type::timestamp,
        "The time as a string, in a [Go layout](bloblang.md#time), and in its own zone or `tz`.")
      .takes({.name = "format",
              .accepts = type::text,
              .fallback = time_layout::rfc3339,
              .prepare = prepare_layout})
      .takes(any_zone)
      .runs([](call& c) -> outcome { return c.prepared<time_layout>(0).format(shown_moment(c)); });
  to.alias("format_timestamp");
  to.method("ts_strftime", type::timestamp,
            "As `ts_format`, with a [`strftime` format](bloblang.md#time).")
      .takes(directives)
      .takes(any_zone)
      .runs([](call& c) -> outcome {
        const auto text = format_with_strftime(shown_moment(c), c.text(0));
        return text ? outcome{*text} : c.fail(text.error());
      });
  to.alias("format_timestamp_strftime");
  to.method(
        "ts_parse", type::text,
        "The timestamp that a string in a Go layout stands for. Without an offset it is in UTC.")
      .takes(layout)
      .runs(parse_by_layout);
  to.alias("parse_timestamp").runs(parse_to_string<parse_by_layout>);
  to.method("ts_strptime", type::text, "As `ts_parse`, with a `strftime` format.")
      .takes(directives)
      .runs(parse_by_strptime);
  to.alias("parse_timestamp_strptime").runs(parse_to_string<parse_by_strptime>);

  to.method("ts_unix", type::timestamp, "Seconds since 1970.").runs(count_since_epoch<1>);
  to.alias("format_timestamp_unix");
  to.method("ts_unix_milli", type::timestamp, "Milliseconds since 1970.")
      .runs(count_since_epoch<1000>);
  to.alias("format_timestamp_unix_milli");
  to.method("ts_unix_micro", type::timestamp, "Microseconds since 1970.")
      .runs(count_since_epoch<1'000'000>);
  to.alias("format_timestamp_unix_micro");
  to.method("ts_unix_nano", type::timestamp, "Nanoseconds since 1970.")
      .runs(count_since_epoch<nanoseconds_per_second>);
  to.alias("format_timestamp_unix_nano");
}

void add_time_arithmetic(library& to) {
  const parameter iso_duration{
      .name = "duration", .accepts = type::text, .prepare = prepare_period};

  to.method("ts_tz", type::timestamp,
            "The same moment in `UTC`, `Local` or a zone of the tz database.")
      .takes({.name = "tz", .accepts = type::text, .prepare = prepare_zone})
      .runs([](call& c) {
        return timestamp_result(c, in_zone(moment_of(c), c.prepared<zone_id>(0)));
      });
  to.method("ts_round", type::timestamp,
            "The nearest multiple of that many nanoseconds, in UTC. Halves go up.")
      .takes("duration", type::integer)
      .runs(round_moment);
  to.method("ts_sub", type::timestamp, "The nanoseconds since another time.")
      .takes("t2", type::timestamp)
      .runs([](call& c) {
        return nanoseconds_result(c, nanoseconds_since_epoch(moment_of(c)) -
                                         nanoseconds_since_epoch(c[0].as_timestamp()));
      });
  to.method("ts_add_iso8601", type::timestamp,
            "Later by an ISO 8601 duration. Whole years, months and days follow the calendar.")
      .takes(iso_duration)
      .runs([](call& c) { return timestamp_result(c, c.prepared<period>(0).after(moment_of(c))); });
  to.method("ts_sub_iso8601", type::timestamp, "Earlier by an ISO 8601 duration.")
      .takes(iso_duration)
      .runs([](call& c) {
        return timestamp_result(c, (-c.prepared<period>(0)).after(moment_of(c)));
      });
  to.method("parse_duration", type::text,
            "The nanoseconds in a duration whose units are `h`, `m`, `s`, `ms`, `us` and `ns`.")
      .runs([](call& c) -> outcome {
        if (const auto span = config::parse_go_duration(c.text())) return span->count();
        return c.fail("the string is not a duration such as 1h30m, of at most 292 years",
                      c.target());
      });
  to.method("parse_duration_iso8601", type::text,
            "The nanoseconds in an ISO 8601 duration, with a year of 365.2425 days.")
      .runs([](call& c) -> outcome {
        const auto span = period::parse(c.text());
        if (!span) return c.fail(span.error(), c.target());
        return nanoseconds_result(c, span->approximate_nanoseconds());
      });
}

}  // namespace

void add_time(library& to) {
  to.topic("Time");
  add_time_formats(to);
  add_time_arithmetic(to);
}

}  // namespace eddy::bloblang
