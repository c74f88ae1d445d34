#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "bloblang/arithmetic.hpp"
#include "bloblang/call.hpp"
#include "bloblang/fold_rewrite.hpp"
#include "bloblang/library.hpp"

namespace eddy::bloblang {
namespace {

/// What a merge does when two values have the same key and are not both objects.
enum class collision : std::uint8_t { gather, overwrite };

/// Appends the items of an array, or any other value whole.
void spread(const value& part, value::array& into) {
  const auto items = part.is_array() ? part.items() : std::span{&part, 1};
  into.insert(into.end(), items.begin(), items.end());
}

value merge_objects(execution& run, std::span<const value> objects, collision rule);

/// Returns what merging `colliding` one after another would leave under their shared key.
value resolve_collision(execution& run, std::span<const value> colliding, collision rule) {
  if (colliding.size() == 1) return colliding.front();
  if (rule == collision::overwrite) {
    const auto last_objects =
        std::ranges::find_if_not(colliding.rbegin(), colliding.rend(), &value::is_object).base();
    if (last_objects == colliding.end()) return colliding.back();
    return merge_objects(run, {last_objects, colliding.end()}, rule);
  }
  const auto others = std::ranges::find_if_not(colliding, &value::is_object);
  if (others == colliding.end()) return merge_objects(run, colliding, rule);
  value::array gathered;
  if (others != colliding.begin()) {
    gathered.push_back(merge_objects(run, {colliding.begin(), others}, rule));
  }
  for (const auto& one : std::span{others, colliding.end()}) spread(one, gathered);
  run.spend(gathered.size() / 4);
  return gathered;
}

/// Merges any number of objects in one pass. Values that are not objects add nothing.
value merge_objects(execution& run, std::span<const value> objects, collision rule) {
  std::vector<const value::member*> all;
  for (const auto& object : objects) {
    for (const auto& member : object.members()) all.push_back(&member);
  }
  run.spend(all.size());
  std::ranges::stable_sort(all, {}, &value::member::key);

  value::object merged;
  merged.reserve(all.size());
  value::array colliding;
  for (auto next = all.begin(); next != all.end();) {
    const auto& first = **next;
    colliding.clear();
    for (; next != all.end() && (*next)->key() == first.key(); ++next) {
      colliding.push_back((*next)->content);
    }
    merged.emplace_back(first.name(), resolve_collision(run, colliding, rule));
  }
  return merged;
}

/// Returns the first of `parts`, an array or an object, with the others merged into it.
template <collision Rule>
outcome merge_all(const call& c, std::span<const value> parts) {
  if (parts.front().is_object()) return merge_objects(c.run(), parts, Rule);
  if (!parts.front().is_array()) return c.fail_type(type::array | type::object, parts.front());
  value::array joined;
  for (const auto& part : parts) spread(part, joined);
  return joined;
}

outcome append_all(const call& c, std::span<const value> parts) {
  auto longer = parts.front();
  if (!longer.is_array()) return c.fail_type(type::array, longer);
  for (const auto& part : parts.subspan(1)) longer.push_back(part);
  return longer;
}

outcome concat_all(const call& c, std::span<const value> parts) {
  const auto other = std::ranges::find_if_not(parts, &value::is_array);
  if (other != parts.end()) return c.fail_type(type::array, *other);
  return merge_all<collision::gather>(c, parts);
}

template <collision Rule>
outcome merge_pair(call& c) {
  return merge_all<Rule>(c, std::array{c.target(), c[0]});
}

/// Joins all the parts with `+`.
outcome add_all(const call& c, std::span<const value> parts) {
  const auto is_textual = [](const value& part) {
    return part.is_text() || part.type() == value::kind::timestamp;
  };
  auto total = parts.front();
  std::string joined = is_textual(total) ? to_text(total) : "";
  for (const auto& part : parts.subspan(1)) {
    if (is_textual(total) && is_textual(part)) {
      joined += to_text(part);
    } else if (!total.is_number() || !part.is_number()) {
      return c.fail(
          fmt::format("cannot add types {} and {} in a fold", type_name(total), type_name(part)));
    } else if (auto sum = add(total, part)) {
      total = std::move(*sum);
    } else {
      return c.fail(sum.error());
    }
  }
  return total.is_number() ? total : joined;
}

/// Declares a fold whose query returns only the parts to add. See `rewrite_fold`.
template <outcome (*Join)(const call&, std::span<const value>)>
void add_linear_fold(library& to, std::string_view name) {
  to.method(name, type::array, "A fold that joins its parts at the end.")
      .takes("initial", type::any)
      .takes("query", type::query)
      .is(trait::unlisted)
      .runs([](call& c) -> outcome {
        array_builder gathered{c.run(), c.items().size() + 1};
        gathered.add(c[0]);
        for (const auto& item : c.items()) {
          auto step = c.evaluate_on(1, value::object{{"value", item}});
          if (step.failed()) return step;
          for (const auto& part : step->items()) gathered.add(part);
        }
        const auto parts = gathered.finish();
        return parts.items().size() == 1 ? c.outcome_of(0) : Join(c, parts.items());
      });
}

outcome list_arguments(call& c) {
  array_builder all{c.run(), c.argument_count()};
  for (std::size_t index = 0; index < c.argument_count(); ++index) all.add(c[index]);
  return all.finish();
}

}  // namespace

void add_merging(library& to) {
  to.topic("Objects");
  to.method("merge", type::array | type::object,
            "The target merged with the argument, at every depth. Clashing values are gathered in "
            "arrays.")
      .takes("with", type::any)
      .runs(merge_pair<collision::gather>);
  to.method("assign", type::array | type::object,
            "The target merged with the argument, at every depth. The argument wins any clash.")
      .takes("with", type::any)
      .runs(merge_pair<collision::overwrite>);
  to.method("squash", type::array, "The objects of an array, merged.").runs([](call& c) -> outcome {
    return merge_objects(c.run(), c.items(), collision::gather);
  });
  add_linear_fold<merge_all<collision::gather>>(to, "fold merge");
  add_linear_fold<merge_all<collision::overwrite>>(to, "fold assign");
  add_linear_fold<append_all>(to, "fold append");
  add_linear_fold<concat_all>(to, "fold concat");
  add_linear_fold<add_all>(to, "fold +");
  to.pure_function(fold_parts_function, "The arguments as an array.")
      .takes({.name = "parts", .variadic = true})
      .is(trait::unlisted)
      .runs(list_arguments);
}

}  // namespace eddy::bloblang
