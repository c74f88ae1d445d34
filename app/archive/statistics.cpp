#include "app/archive/statistics.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "app/archive/terminal.hpp"
#include "core/value/json.hpp"

namespace eddy::app {

statistics::statistics(const std::vector<std::string>& patterns) {
  for (const auto& pattern : patterns) names_.add_pattern(pattern);
}

void statistics::totals::merge(const totals& more) {
  client_errors += more.client_errors;
  errors += more.errors;
  durations.merge(more.durations);
}

void statistics::add(const archive::record& one) {
  auto& own = by_endpoint_[names_.name(one.method(), one.path())];
  const auto status = one.effective_status();
  if (status >= 400 && status < 500) {
    ++own.client_errors;
  } else if (status >= 500 || !one["error"].is_null()) {
    ++own.errors;
  }
  own.durations.add(one.duration_ms());
}

auto statistics::ranked() -> std::vector<std::pair<std::string, totals>> {
  const auto settled = names_.settle(std::move(by_endpoint_));
  std::vector<std::pair<std::string, totals>> all{settled.begin(), settled.end()};
  std::ranges::stable_sort(all, std::greater{},
                           [](const auto& one) { return one.second.durations.count(); });
  return all;
}

std::string statistics::table() && {
  auto all = ranked();
  totals whole;
  for (const auto& [name, own] : all) whole.merge(own);
  all.emplace_back("All", whole);
  std::vector<std::vector<std::string>> rows{
      {"ENDPOINT", "REQUESTS", "4XX", "ERRORS", "P50", "P90", "P99", "MAX"}};
  for (const auto& [name, own] : all) {
    const auto count = own.durations.count();
    auto& row = rows.emplace_back(std::vector{one_line(name, 80), std::to_string(count)});
    row.push_back(format_share(own.client_errors, count));
    row.push_back(format_share(own.errors, count));
    for (const auto share : {0.5, 0.9, 0.99, 1.0}) {
      row.push_back(format_milliseconds(own.durations.percentile(share)));
    }
  }
  return format_table(rows, "lrrrrrrr");
}

std::string statistics::json_lines() && {
  std::string text;
  for (const auto& [name, own] : ranked()) {
    text += json::write(value::object{{"client_errors", own.client_errors},
                                      {"endpoint", name},
                                      {"errors", own.errors},
                                      {"max_ms", own.durations.percentile(1)},
                                      {"p50_ms", own.durations.percentile(0.5)},
                                      {"p90_ms", own.durations.percentile(0.9)},
                                      {"p99_ms", own.durations.percentile(0.99)},
                                      {"requests", own.durations.count()}});
    text += '\n';
  }
  return harmless(text);
}

}  // namespace eddy::app
