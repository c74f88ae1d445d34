#include <set>

#include <fmt/format.h>

#include "app/archive/terminal.hpp"
#include "app/replay/report.hpp"

namespace eddy::app {
namespace {

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_target(std::string_view role, const replay_target& target) {
  std::vector<std::string> parts;
  parts.reserve(target.statuses.size() + 1);
  for (const auto& [status, count] : target.statuses)
    parts.push_back(fmt::format("{} x {}", count, status));
  if (target.failures != 0) {
    parts.push_back(
        fmt::format("{} x no response ({})", target.failures, one_line(target.first_failure, 120)));
  }
  auto text = fmt::format("{} {}: {}", role, target.name(), fmt::join(parts, ", "));
  if (target.statuses.empty()) return text + '.';
  return text + fmt::format("; p50 {}, p99 {}.",
                            format_milliseconds(target.durations.percentile(0.5)),
                            format_milliseconds(target.durations.percentile(0.99)));
}

std::string latency_change(const endpoint_result& one, double share) {
  const auto& actual = one.actual_durations;
  return fmt::format("{} to {}", format_milliseconds(one.expected_durations.percentile(share)),
                     actual.count() != 0 ? format_milliseconds(actual.percentile(share)) : "none");
}

std::string describe_regressions(const endpoint_result& one) {
  constexpr std::size_t max_rows = 20;
  std::vector<std::vector<std::string>> rows{
      {"", "FIELD", "CHANGE", "COUNT", "SHARE", "EXAMPLE", "ID"}};
  for (const auto& [what, count, examples] : one.regressions) {
    if (rows.size() > max_rows) break;
    auto& row = rows.emplace_back(
        std::vector<std::string>{"", one_line(what.field, 80), one_line(what.text(), 60),
                                 std::to_string(count), format_share(count, one.requests)});
    if (examples.empty()) continue;
    row.push_back(examples[0].expected.brief + " -> " + examples[0].actual.brief);
    row.push_back(examples[0].id);
  }
  auto text = fmt::format("\n{}\n{}", one_line(one.name, 120), format_table(rows, "lllrrll"));
  if (one.regressions.size() > max_rows)
    text += fmt::format("  and {} more\n", one.regressions.size() - max_rows);
  return text;
}

std::string describe_endpoints(const comparison_result& compared) {
  constexpr std::size_t max_rows = 50;
  std::vector<std::vector<std::string>> rows{
      {"ENDPOINT", "REQUESTS", "DIFFERENCES", "NOISE", "P50", "P99"}};
  std::string details;
  std::set<std::string> noise;
  for (const auto& one : compared.endpoints) {
    if (rows.size() > max_rows) break;
    rows.push_back({one_line(one.name, 80), std::to_string(one.requests),
                    std::to_string(one.regressions.size()), std::to_string(one.noise.size()),
                    latency_change(one, 0.5), latency_change(one, 0.99)});
    if (!one.regressions.empty()) details += describe_regressions(one);
    for (const auto& what : one.noise) noise.insert(what.field);
  }
  auto text = '\n' + format_table(rows, "lrrrrr");
  if (const auto count = compared.endpoints.size(); count > max_rows) {
    text += fmt::format("and {} more; see --report\n", count - max_rows);
  }
  if (!noise.empty())
    text += one_line(fmt::format("Noise: {}", fmt::join(noise, ", ")), 1000) + '\n';
  return text + details;
}

}  // namespace

std::vector<std::string> summary_of(const replay_result& done) {
  const auto seconds = std::chrono::duration<double>{done.elapsed}.count();
  std::vector lines{fmt::format("Sent {} in {:.1f}s.", counted(done.sent, "request"), seconds)};
  for (const auto& [reason, count] : done.skipped) {
    lines.push_back(fmt::format("Skipped {}: {}.", count, one_line(reason, 200)));
  }
  if (done.lag > std::chrono::seconds{1}) {
    lines.push_back(fmt::format("Requests were up to {:.0f}s late; see --concurrency.",
                                std::chrono::duration<double>{done.lag}.count()));
  }
  if (done.sent == 0) return lines;
  if (done.baseline) lines.push_back(describe_target("Baseline", *done.baseline));
  lines.push_back(describe_target("Candidate", done.candidate));
  if (const auto& compared = done.comparison; compared && compared->uncompared != 0) {
    lines.push_back(
        fmt::format("Not compared, for lack of a response to expect: {}.", compared->uncompared));
  }
  if (const auto& compared = done.comparison; compared && compared->uncompared_bodies != 0) {
    lines.push_back(fmt::format("Compared without the body, which was cut or unreadable: {}.",
                                compared->uncompared_bodies));
  }
  if (const auto& compared = done.comparison; compared && compared->unlike_recording != 0) {
    lines.push_back(fmt::format("The baseline's status was not the recorded one: {}.",
                                compared->unlike_recording));
  }
  return lines;
}

std::string verdict_of(const replay_result& done) {
  if (!done.trouble.empty()) return "Trouble: " + one_line(done.trouble, 300) + '.';
  if (!done.comparison) return "Every request got a response.";
  const auto count = done.comparison->regressions();
  if (count == 0) {
    if (done.skipped.empty()) return "No differences.";
    return fmt::format("No differences in the {} sent, but others were skipped.",
                       counted(done.sent, "request"));
  }
  return fmt::format("Found {}.{}", counted(count, "difference"),
                     done.baseline ? "" : " To tell them from noise, see --baseline and --ignore.");
}

std::string text_report(const replay_result& done) {
  auto text = fmt::format("{}\n", fmt::join(summary_of(done), "\n"));
  if (done.comparison && !done.comparison->endpoints.empty() && !done.candidate.statuses.empty()) {
    text += describe_endpoints(*done.comparison);
  }
  return fmt::format("{}\n{}\n", text, verdict_of(done));
}

}  // namespace eddy::app
