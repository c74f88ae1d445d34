#include "app/archive/search.hpp"

#include <algorithm>

#include "app/archive/selection.hpp"

namespace eddy::app {
namespace {

using namespace std::chrono_literals;

constexpr duration page_time = 5s;
constexpr std::size_t page_bytes = std::size_t{8} << 20U;
/// A window that takes longer is given up for a shorter one.
constexpr duration window_time = 1s;
/// For a window that cannot be made shorter.
constexpr duration last_window_time = 20s;

auto order_of(const archive::record& one) { return std::pair{one.time(), one.id()}; }

/// Sorts the newest first, and drops what does not fit on a page. Returns whether the page is full.
bool trim_to_page(std::vector<archive::record>& records, std::size_t limit) {
  std::ranges::stable_sort(records, std::greater{}, order_of);
  std::size_t kept = 0;
  std::size_t bytes = 0;
  while (kept < records.size() && kept < limit && bytes < page_bytes) {
    bytes += records[kept++].document().weight();
  }
  if (kept < limit && bytes < page_bytes) return false;
  // A position cannot tell the messages of one request apart, so they stay on one page.
  while (kept < records.size() && order_of(records[kept]) == order_of(records[kept - 1])) ++kept;
  records.erase(records.begin() + static_cast<std::ptrdiff_t>(kept), records.end());
  return true;
}

}  // namespace

// Sources read forwards, so this reads one window of time after another, going back. A window grows
// while it is quick to read, and shrinks when it is not.
search_page search_newest_first(const searchable_archive& place, const filter& wanted,
                                const record_position& before, std::size_t limit) {
  const auto deadline = from_now(page_time);
  const auto oldest = std::max<std::int64_t>(wanted.times.first, 0);
  const std::int64_t shortest = place.shortest_span.count();
  const auto start = std::min(wanted.times.last, before.id.empty() ? before.time - 1 : before.time);
  const std::pair bound{before.time, std::string_view{before.id}};
  search_page page;
  auto span = shortest;
  for (auto newest = start; newest >= oldest;) {
    if (clock::now() >= deadline && newest != start) {
      page.next = record_position{newest + 1};
      break;
    }
    auto window = wanted;
    window.times = {std::max(oldest, newest - span + 1), newest};
    auto opened = place.open({.wanted = window.times, .max_delay = 1min});
    selection chosen{window, std::move(opened),
                     from_now(span > shortest ? window_time : last_window_time)};
    auto found = page.records;
    bool full = false;
    for (auto more = chosen.next(); !more.empty(); more = chosen.next()) {
      std::erase_if(more, [&](const archive::record& one) { return order_of(one) >= bound; });
      std::ranges::move(more, std::back_inserter(found));
      full = trim_to_page(found, limit);
    }
    if (chosen.timed_out()) {
      if (span == shortest) throw std::runtime_error{"the search is too slow to make progress"};
      span = std::max(shortest, std::min(span, newest - oldest + 1) / 8);
      continue;
    }
    page.records = std::move(found);
    page.skipped += chosen.left_out();
    if (full) {
      const auto& last = page.records.back();
      page.next = record_position{last.time(), std::string{last.id()}};
      break;
    }
    newest = window.times.first - 1;
    span = std::min(span * (chosen.records_read() == 0 ? 64 : 4), start + shortest);
  }
  return page;
}

}  // namespace eddy::app
