#include <algorithm>
#include <bit>
#include <list>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"

namespace eddy::bloblang {
namespace {

/// Orders numbers and text, with the numbers first.
bool precedes(const value& a, const value& b) {
  const auto ordering = order(a, b);
  return ordering ? *ordering < 0 : a.is_number();
}

std::string sortable_text(timestamp moment) {
  constexpr std::int64_t before_year_zero = 100'000'000'000;
  return fmt::format("{:012}.{:09}", moment.seconds + before_year_zero, moment.nanoseconds);
}

/// Returns an array of each item's sort key: the item itself, or the result of the call's query.
outcome keys_of(const call& c) {
  c.run().spend(c.items().size() * std::bit_width(c.items().size()) / 4);
  array_builder keys{c.run(), c.items().size()};
  for (const auto& item : c.items()) {
    auto key = c.given(0) ? c.evaluate_on(0, item) : item;
    if (key.failed()) return key;
    if (key->type() == value::kind::timestamp) key = sortable_text(key->as_timestamp());
    if (!key->is_number() && !key->is_text()) return c.fail_type(type::number | type::text, key);
    keys.add(numeral_to_double(*key));
  }
  return keys.finish();
}

outcome sort_by_key(call& c) {
  if (c.items().size() < 2) return c.take_target();
  auto all_keys = keys_of(c);
  if (all_keys.failed()) return all_keys;
  const auto keys = all_keys->items();
  if (std::ranges::any_of(keys, &value::is_number) && std::ranges::any_of(keys, &value::is_text)) {
    return c.fail("numbers and strings cannot be sorted together");
  }
  std::vector<std::size_t> places(keys.size());
  std::iota(places.begin(), places.end(), std::size_t{0});
  std::ranges::stable_sort(places, [&](auto a, auto b) { return precedes(keys[a], keys[b]); });

  value::array sorted;
  sorted.reserve(places.size());
  for (const auto place : places) sorted.push_back(c.items()[place]);
  return sorted;
}

outcome sort_by_comparison(const call& c) {
  // A list's merge sort stays within bounds even if the query contradicts itself.
  std::list<value> sorted(c.items().begin(), c.items().end());
  outcome latest = false;
  sorted.sort([&](const value& left, const value& right) {
    if (!latest.failed()) latest = c.test(0, value::object{{"left", left}, {"right", right}});
    return latest.is_true();
  });
  if (latest.failed()) return latest;
  return value::array(sorted.begin(), sorted.end());
}

outcome unique(call& c) {
  auto keys = keys_of(c);
  if (keys.failed()) return keys;
  std::set<value, decltype(&precedes)> seen{precedes};
  value::array firsts;
  for (std::size_t index = 0; index < c.items().size(); ++index) {
    if (seen.insert(keys->items()[index]).second) firsts.push_back(c.items()[index]);
  }
  return firsts;
}

}  // namespace

void add_sorting(library& to) {
  to.topic("Iteration");
  to.method("sort", type::array,
            "The items in ascending order, or in the order of a query that gets `{left, right}` "
            "and says whether `left` comes first.")
      .takes({.name = "compare", .accepts = type::query, .optional = true})
      .runs([](call& c) { return c.given(0) ? sort_by_comparison(c) : sort_by_key(c); });
  to.method("sort_by", type::array,
            "Ascending by the number, string or timestamp that the query gives.")
      .takes("query", type::query)
      .runs(sort_by_key);
  to.method("unique", type::array,
            "The array without duplicates. With a query, items are compared by its result.")
      .takes({.name = "emit", .accepts = type::query, .optional = true})
      .runs(unique);
}

}  // namespace eddy::bloblang
