#include <algorithm>
#include <array>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "app/archive/terminal.hpp"
#include "app/replay/report.hpp"

namespace eddy::app {
namespace {

constexpr std::string_view page_start = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>eddy replay</title>
<style>
:root { color-scheme: light dark; --old: #3b82f6; --new: #ea580c; --rule: #8884 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { padding: .25rem .6rem; border-bottom: 1px solid var(--rule); text-align: right }
th:first-child, td:first-child { text-align: left; overflow-wrap: anywhere }
details { border: 1px solid var(--rule); border-radius: 6px; margin: .5rem 0; padding: .4rem .8rem }
summary { cursor: pointer }
.sides { display: grid; grid-template-columns: 1fr 1fr; gap: 0 1rem }
pre { margin: 0 0 1rem; padding: .5rem; background: #8881; font-size: 13px; white-space: pre-wrap;
      overflow-wrap: anywhere; min-width: 0 }
.old mark { background: #3b82f644; color: inherit }
.new mark { background: #ea580c44; color: inherit }
svg { width: 100%; max-width: 46rem; font-size: 12px; fill: currentColor }
line { stroke: var(--rule) }
polyline { fill: none; stroke-width: 2 }
polyline.old { stroke: var(--old) } text.old { fill: var(--old) }
polyline.new { stroke: var(--new) } text.new { fill: var(--new) }
</style>
)";

/// For an element's content. No archived text goes into an attribute.
std::string as_html(std::string_view text) {
  auto safe = one_line(text, 400);
  boost::replace_all(safe, "&", "&amp;");
  boost::replace_all(safe, "<", "&lt;");
  return safe;
}

std::string latency_chart(const comparison_result& compared, std::string_view expected_name) {
  constexpr std::array shares{0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.999};
  constexpr double left = 70, step = 90, top = 30, height = 200;
  std::array<archive::latency, 2> both;
  for (const auto& one : compared.endpoints) {
    both[0].merge(one.expected_durations);
    both[1].merge(one.actual_durations);
  }
  const auto longest =
      std::max({both[0].percentile(shares.back()), both[1].percentile(shares.back()), 0.01});
  const auto x_of = [&](std::size_t index) { return left + (step * static_cast<double>(index)); };
  const auto y_of = [&](double span) { return top + (height * (1 - (span / longest))); };

  std::string svg = R"(<svg viewBox="0 0 730 260" role="img" aria-label="Latency by percentile">)";
  for (const auto part : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    svg += fmt::format(R"(<line x1="{0}" x2="{1}" y1="{2:.0f}" y2="{2:.0f}"/>)"
                       R"(<text x="{3}" y="{2:.0f}" dy="4" text-anchor="end">{4}</text>)",
                       left, x_of(shares.size() - 1), y_of(part * longest), left - 8,
                       format_milliseconds(part * longest));
  }
  std::array<std::string, 2> points;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    svg += fmt::format(R"(<text x="{}" y="250" text-anchor="middle">p{:g}</text>)", x_of(i),
                       100 * shares.at(i));
    for (const std::size_t side : {0, 1}) {
      points.at(side) +=
          fmt::format("{},{:.1f} ", x_of(i), y_of(both.at(side).percentile(shares.at(i))));
    }
  }
  return svg +
         fmt::format(R"(<polyline class="old" points="{}"/><polyline class="new" points="{}"/>)"
                     R"(<text class="old" x="70" y="16">{}</text>)"
                     R"(<text class="new" x="160" y="16">Candidate</text></svg>)",
                     points[0], points[1], expected_name);
}

std::string endpoint_table(const comparison_result& compared, std::string_view expected_name) {
  auto html = fmt::format(
      "<table><tr><th>Endpoint<th>Requests<th>Differences<th>{0} p50<th>Candidate p50<th>{0} p99"
      "<th>Candidate p99\n",
      expected_name);
  for (std::size_t index = 0; const auto& one : compared.endpoints) {
    const auto name = as_html(one.name);
    const bool has_section = !one.regressions.empty() || !one.noise.empty();
    html += fmt::format("<tr><td>{}<td>{}<td>{}",
                        has_section ? fmt::format(R"(<a href="#e{}">{}</a>)", index, name) : name,
                        one.requests, one.regressions.size());
    for (const auto share : {0.5, 0.99}) {
      html +=
          fmt::format("<td>{}<td>{}", format_milliseconds(one.expected_durations.percentile(share)),
                      format_milliseconds(one.actual_durations.percentile(share)));
    }
    html += '\n';
    ++index;
  }
  return html + "</table>\n";
}

std::string side_of(const example::version& shown, std::string_view style) {
  auto html = fmt::format(R"(<pre class="{}">)", style);
  for (const auto& [text, differs] : shown.lines) {
    html += differs ? "<mark>" + as_html(text) + "</mark>\n" : as_html(text) + '\n';
  }
  return html + "</pre>";
}

std::string section_of(const endpoint_result& one, std::size_t index,
                       std::string_view expected_name) {
  constexpr std::size_t max_listed = 200;
  auto html = fmt::format(R"(<h2 id="e{}">{}</h2>)"
                          "\n",
                          index, as_html(one.name));
  for (std::size_t listed = 0; const auto& [what, count, examples] : one.regressions) {
    if (listed++ == max_listed) break;
    html += fmt::format(
        "<details{}><summary><code>{}</code>: {}, in {} of {} requests ({})</summary>\n",
        listed == 1 ? " open" : "", as_html(what.field), as_html(what.text()), count, one.requests,
        as_html(format_share(count, one.requests)));
    for (const auto& shown : examples) {
      html += fmt::format(
          R"(<p><code>{}</code> <small>{}</small><div class="sides"><b>{}</b><b>Candidate</b>{}{}</div>)"
          "\n",
          as_html(shown.request), as_html(shown.id), expected_name, side_of(shown.expected, "old"),
          side_of(shown.actual, "new"));
    }
    html += "</details>\n";
  }
  if (one.regressions.size() > max_listed)
    html += fmt::format("<p>And {} more.\n", one.regressions.size() - max_listed);
  std::vector<std::string> noise;
  for (const auto& what : std::span{one.noise}.first(std::min(one.noise.size(), max_listed))) {
    noise.push_back(fmt::format("<code>{}</code> ({})", as_html(what.field), as_html(what.text())));
  }
  return noise.empty() ? html : html + fmt::format("<p>Noise: {}\n", fmt::join(noise, ", "));
}

}  // namespace

std::string html_report(const replay_result& done) {
  auto html = fmt::format("{}<h1>{}</h1>\n<ul>\n", page_start, as_html(verdict_of(done)));
  for (const auto& line : summary_of(done)) html += "<li>" + as_html(line) + '\n';
  html += "</ul>\n";
  if (!done.comparison || done.comparison->endpoints.empty()) return html;
  const auto& compared = *done.comparison;
  const std::string_view expected_name = done.baseline ? "Baseline" : "Recording";
  html += "<h2>Latency</h2>\n" + latency_chart(compared, expected_name) + "\n<h2>Endpoints</h2>\n" +
          endpoint_table(compared, expected_name);
  for (std::size_t index = 0; index < compared.endpoints.size(); ++index) {
    const auto& one = compared.endpoints[index];
    if (!one.regressions.empty() || !one.noise.empty())
      html += section_of(one, index, expected_name);
  }
  return html;
}

}  // namespace eddy::app
