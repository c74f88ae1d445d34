#include "app/archive/filter.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <fnmatch.h>

#include "app/mapping_flag.hpp"
#include "app/sandbox.hpp"
#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/config/units.hpp"

namespace eddy::app {
namespace {

std::int64_t time_flag(std::string_view flag, const std::string& text) {
  if (const auto ago = config::parse_duration(text); ago && *ago >= duration{}) {
    return unix_milliseconds() - std::chrono::floor<std::chrono::milliseconds>(*ago).count();
  }
  auto moment = text;
  std::ranges::replace(moment, ' ', 'T');
  for (const auto* left_out : {"", "Z", ":00Z", "T00:00:00Z"}) {
    if (const auto time = archive::parse_time(moment + left_out)) return *time;
  }
  throw std::invalid_argument{fmt::format(
      "{}: expected a time ago such as 90m or 2d, or a time such as 2026-01-31T12:00:00Z", flag)};
}

std::pair<unsigned, unsigned> status_range(std::string_view typed) {
  const auto text = ascii_lower(trim(typed));
  if (text == "none") return {0, 0};
  const auto bound = [](std::string digits, char any) {
    std::ranges::replace(digits, 'x', any);
    return digits.size() == 3 ? number_from<unsigned>(digits).value_or(0) : 0;
  };
  const auto dash = text.find('-');
  const auto low = bound(text.substr(0, dash), '0');
  const auto high = bound(text.substr(dash + 1), '9');
  if (low >= 100 && high >= low) return {low, high};
  throw std::invalid_argument{"--status: expected statuses such as 404, 5xx, 500-503 or none"};
}

}  // namespace

void filter_flags::add_to(CLI::App& command) {
  // An unset shell variable must not choose every record.
  const auto has_text = [](const std::string& text) {
    return trim(text).empty() ? "is empty" : "";
  };
  command.add_option("--since", since, "Only records from this time on, as in 1h or 2026-01-31")
      ->type_name("TIME")
      ->check(has_text);
  command.add_option("--until", until, "Only records before this time")
      ->type_name("TIME")
      ->check(has_text);
  command.add_option("--status", statuses, "Only these statuses, as in 404,5xx or none")
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--path", paths, "Only paths that match this, where * is any text")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
  command.add_option("--where", where, "Only records for which this Bloblang is true")
      ->type_name("QUERY")
      ->check(has_text);
}

duration duration_flag(const std::string& flag, const std::string& text) {
  if (const auto span = config::parse_duration(text); span && *span > duration{}) return *span;
  throw std::invalid_argument{flag + ": expected a duration such as 500ms, 30s or 2h"};
}

filter::filter(const filter_flags& flags)
    : methods_{flags.methods}, paths_{flags.paths}, id_{flags.id}, sandboxed_{flags.sandboxed} {
  if (!flags.since.empty()) times.first = time_flag("--since", flags.since);
  if (!flags.until.empty()) times.last = time_flag("--until", flags.until) - 1;
  if (times.first > times.last) throw std::invalid_argument{"--since must be before --until"};
  for (const auto& text : flags.statuses) statuses_.push_back(status_range(text));
  for (const auto& pattern : paths_) {
    if (pattern.starts_with('/') || pattern.starts_with('*')) continue;
    throw std::invalid_argument{"--path: a pattern starts with / or *, as in '/orders/*'"};
  }
  if (!flags.where.empty()) where_ = compile_or_explain(flags.where, "--where", sandboxed_);
}

bool filter::may_match(std::string_view line) const {
  return id_.empty() || find_text(line, id_) != std::string_view::npos;
}

result<bool> filter::matches(const archive::record& one) const {
  const auto allows = [](const auto& wanted, const auto& is_met) {
    return wanted.empty() || std::ranges::any_of(wanted, is_met);
  };
  const auto has_status = [&](std::pair<unsigned, unsigned> range) {
    const auto status = one.effective_status();
    return status >= range.first && status <= range.second;
  };
  const auto has_method = [&](const std::string& name) {
    return equal_ignoring_case(name, one.method());
  };
  const auto has_path = [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), std::string{one.path()}.c_str(), 0) == 0;
  };
  if (!times.overlaps({one.time(), one.time()}) || !allows(statuses_, has_status) ||
      !allows(methods_, has_method) || !allows(paths_, has_path) ||
      one.id().find(id_) == std::string_view::npos) {
    return false;
  }
  return where_ ? holds_for(*where_, one.document(), sandboxed_) : true;
}

result<bool> holds_for(const bloblang::mapping& query, const value& record, bool sandboxed) {
  message subject{std::shared_ptr<const payload>{}, sandboxed ? sandbox_metadata() : metadata{}};
  subject.set_json(record);
  const auto verdict = query.query({&subject, 1}, 0);
  if (!verdict) return fail(verdict.error());
  if (!verdict->is_bool()) return fail(fault::invalid, "it gives neither true nor false");
  return verdict->as_bool();
}

message message_of(const archive::record& one) {
  message made{std::shared_ptr<const payload>{}, {}};
  made.set_json(one.document());
  return made;
}

}  // namespace eddy::app
