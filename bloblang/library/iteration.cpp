#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "core/value/prefetching.hpp"

namespace eddy::bloblang {
namespace {

constexpr auto collection = type::array | type::object;

value as_pair(const value::member& member) {
  return value::object{{"key", member.name()}, {"value", member.content}};
}

outcome filter(call& c) {
  if (c.target().is_array()) {
    value::array kept;
    kept.reserve(c.items().size());
    for (const auto& item : prefetching{c.items()}) {
      auto wanted = c.evaluate_on(0, item);
      if (wanted.failed()) return wanted;
      if (wanted.is_true()) kept.push_back(item);
    }
    return kept;
  }
  value::object kept;
  for (const auto& member : c.members()) {
    auto wanted = c.evaluate_on(0, as_pair(member));
    if (wanted.failed()) return wanted;
    if (wanted.is_true()) kept.push_back(member);
  }
  return kept;
}

outcome map_items(const call& c) {
  array_builder mapped{c.run(), c.items().size()};
  for (const auto& item : prefetching{c.items()}) {
    auto next = c.evaluate_on(0, item);
    if (next.failed()) return next;
    if (next.is_nothing()) mapped.add(item);
    if (next.present()) mapped.add(*std::move(next));
  }
  return mapped.finish();
}

outcome map_members(const call& c) {
  value::object mapped;
  mapped.reserve(c.members().size());
  std::size_t weight = 0;
  for (const auto& member : c.members()) {
    auto next = c.evaluate_on(0, as_pair(member));
    if (next.failed()) return next;
    c.run().check_size(weight += next->weight());
    if (next.is_nothing()) mapped.push_back(member);
    if (next.present()) mapped.emplace_back(member.name(), *std::move(next));
  }
  return mapped;
}

outcome map_keys(call& c) {
  value::object mapped;
  mapped.reserve(c.members().size());
  std::size_t weight = 0;
  for (const auto& member : c.members()) {
    auto key = c.evaluate_on(0, member.name());
    if (key.failed()) return key;
    if (key.is_nothing()) key = member.name();
    if (!key->is_string()) return c.fail_type(type::text, key);
    c.run().check_size(weight += key->weight());
    mapped.emplace_back(*std::move(key), member.content);
  }
  return mapped;
}

/// Returns the index of the first item from `start` on whose test returns `wanted`, or -1.
outcome search(const call& c, bool wanted, std::size_t start = 0) {
  for (auto index = start; index < c.items().size(); ++index) {
    auto passed = c.test(0, c.items()[index]);
    if (passed.failed()) return passed;
    if (passed.is_true() == wanted) return index;
  }
  return -1;
}

outcome all_pass(call& c) {
  auto exception = search(c, false);
  if (exception.failed()) return exception;
  return exception->as_integer() < 0 && !c.items().empty();
}

outcome any_passes(call& c) {
  auto example = search(c, true);
  if (example.failed()) return example;
  return example->as_integer() >= 0;
}

outcome find_all_by(call& c) {
  value::array indexes;
  for (std::size_t start = 0;;) {
    auto found = search(c, true, start);
    if (found.failed()) return found;
    if (found->as_integer() < 0) return indexes;
    start = static_cast<std::size_t>(found->as_integer()) + 1;
    indexes.push_back(*std::move(found));
  }
}

outcome fold(call& c) {
  auto tally = c.outcome_of(0);
  for (const auto& item : prefetching{c.items()}) {
    tally = c.evaluate_on(1, value::object{{"tally", *tally}, {"value", item}});
    if (tally.failed()) break;
    c.run().check_limits(*tally);
  }
  return tally;
}

}  // namespace

void add_iteration(library& to) {
  to.topic("Iteration");
  to.method("map_each", collection, "Each item, or each `{key, value}`, replaced by the query.")
      .takes("query", type::query)
      .runs([](call& c) { return c.target().is_array() ? map_items(c) : map_members(c); });
  to.method("map_each_key", type::object, "Each key replaced by the query.")
      .takes("query", type::query)
      .runs(map_keys);
  to.method("filter", collection, "The items, or the `{key, value}` pairs, that pass a test.")
      .takes("test", type::query)
      .runs(filter);
  to.method("fold", type::array,
            "Reduces the items to one value. For each item, the query gets `{tally, value}` and "
            "gives the next tally. The first tally is `initial`.")
      .takes("initial", type::any)
      .takes("query", type::query)
      .runs(fold);
  to.method("all", type::array, "Whether there are items, and all pass a test.")
      .takes("test", type::query)
      .runs(all_pass);
  to.method("any", type::array, "Whether some item passes a test.")
      .takes("test", type::query)
      .runs(any_passes);
  to.method("find_by", type::array, "The index of the first item that passes a test, or -1.")
      .takes("query", type::query)
      .runs([](call& c) { return search(c, true); });
  to.method("find_all_by", type::array, "The indexes of all items that pass a test.")
      .takes("query", type::query)
      .runs(find_all_by);
  to.method("key_values", type::object, "An array of `{key, value}`, sorted by key.")
      .runs([](call& c) -> outcome {
        array_builder pairs{c.run(), c.members().size()};
        for (const auto& member : c.members()) pairs.add(as_pair(member));
        return pairs.finish();
      });
}

}  // namespace eddy::bloblang
