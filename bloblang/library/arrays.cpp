#include <algorithm>

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"

namespace eddy::bloblang {
namespace {

outcome append(call& c) {
  auto longer = c.take_target();
  for (std::size_t index = 0; index < c.argument_count(); ++index) longer.push_back(c[index]);
  return longer;
}

outcome concat(call& c) {
  auto joined = c.take_target();
  for (std::size_t index = 0; index < c.argument_count(); ++index) {
    c.run().check_size(joined.weight() + c[index].weight());
    for (const auto& item : c[index].items()) joined.push_back(item);
  }
  return joined;
}

outcome flatten(call& c) {
  value::array flat;
  for (const auto& item : c.items()) {
    const auto inner = item.is_array() ? item.items() : std::span{&item, 1};
    flat.insert(flat.end(), inner.begin(), inner.end());
  }
  return flat;
}

outcome enumerated(call& c) {
  array_builder pairs{c.run(), c.items().size()};
  for (std::size_t index = 0; const auto& item : c.items()) {
    pairs.add(value::object{{"index", index++}, {"value", item}});
  }
  return pairs.finish();
}

outcome zip(call& c) {
  if (c.argument_count() == 0) return c.fail("zip needs at least one other array");
  for (std::size_t index = 0; index < c.argument_count(); ++index) {
    if (c[index].items().size() != c.items().size()) return c.fail("the arrays differ in length");
  }
  array_builder rows{c.run(), c.items().size()};
  for (std::size_t at = 0; at < c.items().size(); ++at) {
    value::array row(1, c.items()[at]);
    for (std::size_t index = 0; index < c.argument_count(); ++index) {
      row.push_back(c[index].items()[at]);
    }
    rows.add(std::move(row));
  }
  return rows.finish();
}

outcome join(call& c) {
  std::string joined;
  for (const auto& item : c.items()) {
    if (!item.is_text()) return c.fail_type(type::text, item);
    if (&item != c.items().data()) joined += c.text(0);
    joined += item.text();
    c.run().check_size(joined.size());
  }
  return joined;
}

outcome find(call& c) {
  const auto found = std::ranges::find_if(
      c.items(), [&](const value& item) { return equal(c.run(), c[0], item); });
  return found == c.items().end() ? -1 : found - c.items().begin();
}

outcome find_all(call& c) {
  value::array indexes;
  for (std::size_t index = 0; index < c.items().size(); ++index) {
    if (equal(c.run(), c[0], c.items()[index])) indexes.emplace_back(index);
  }
  return indexes;
}

}  // namespace

void add_arrays(library& to) {
  to.topic("Arrays");
  to.method("append", type::array, "With those items at the end.")
      .takes({.name = "items", .variadic = true})
      .runs(append);
  to.method("concat", type::array, "With the items of those arrays at the end.")
      .takes({.name = "arrays", .accepts = type::array, .variadic = true})
      .runs(concat);
  to.method("flatten", type::array, "With each inner array replaced by its items.").runs(flatten);
  to.method("enumerated", type::array, "Each item as `{index, value}`.").runs(enumerated);
  to.method("zip", type::array, "For each index, an array of the items that the arrays have there.")
      .takes({.name = "arrays", .accepts = type::array, .variadic = true})
      .runs(zip);
  to.method("join", type::array, "The strings as one, with a delimiter between them.")
      .takes({"delimiter", type::text, ""})
      .runs(join);
  to.method("find", type::array, "The index of the first equal item, or -1.")
      .takes("value", type::any)
      .runs(find);
  to.method("find_all", type::array, "The indexes of all equal items.")
      .takes("value", type::any)
      .runs(find_all);
}

}  // namespace eddy::bloblang
