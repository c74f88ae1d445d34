#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "bloblang/path.hpp"
#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/value/json.hpp"

namespace eddy::bloblang {
namespace {

/// Lists the changes between two values. As in Bento, reordering an array's items is not a change.
class differ {
 public:
  explicit differ(execution& run) : run_{run}, changes_{run} {}

  value between(const value& before, const value& after) && {
    if (before.is_object() && after.is_null()) {
      compare(before, value::object{});
    } else {
      compare(before, after);
    }
    return changes_.finish();
  }

 private:
  /// What each side has under one key, or null.
  struct sides {
    const value* before = nullptr;
    const value* after = nullptr;
  };

  void compare(const value& before, const value& after) {
    if (before.is_object() && after.is_object()) {
      std::map<std::string_view, sides> keys;
      for (const auto& member : before.members()) keys[member.key()].before = &member.content;
      for (const auto& member : after.members()) keys[member.key()].after = &member.content;
      for (const auto& [key, both] : keys) compare_under(key, both);
    } else if (before.is_array() && after.is_array()) {
      compare_items(before, after);
    } else if (before != after) {
      record("update", before, after);
    }
  }

  /// Ignores the items that both arrays have, and compares the rest index by index.
  void compare_items(const value& before, const value& after) {
    const auto old_texts = texts_of(before);
    const auto new_texts = texts_of(after);
    std::map<std::size_t, sides> places;
    for (const auto index : unmatched(old_texts, new_texts))
      places[index].before = &before.items()[index];
    for (const auto index : unmatched(new_texts, old_texts))
      places[index].after = &after.items()[index];
    for (const auto& [index, both] : places) compare_under(std::to_string(index), both);
  }

  std::vector<std::string> texts_of(const value& array) {
    run_.spend_throughout(array);
    run_.spend(array.items().size());
    std::vector<std::string> texts;
    texts.reserve(array.items().size());
    for (const auto& item : array.items()) texts.push_back(json::write(item));
    return texts;
  }

  static std::vector<std::size_t> unmatched(std::span<const std::string> texts,
                                            std::span<const std::string> others) {
    std::map<std::string_view, std::ptrdiff_t> spare;
    for (const auto& other : others) ++spare[other];
    std::vector<std::size_t> indexes;
    for (std::size_t index = 0; index < texts.size(); ++index) {
      if (--spare[texts[index]] < 0) indexes.push_back(index);
    }
    return indexes;
  }

  void compare_under(std::string_view key, sides both) {
    run_.spend(1);
    keys_.emplace_back(key);
    if (both.before == nullptr) {
      record("create", nullptr, *both.after);
    } else if (both.after == nullptr) {
      record("delete", *both.before, nullptr);
    } else {
      compare(*both.before, *both.after);
    }
    keys_.pop_back();
  }

  void record(std::string_view kind, const value& from, const value& to) {
    changes_.add(value::object{{"From", from}, {"Path", keys_}, {"To", to}, {"Type", kind}});
  }

  execution& run_;
  array_builder changes_;
  value::array keys_;
};

value field_of_change(const value& change, std::string_view name) {
  for (const auto& member : change.members()) {
    if (equal_ignoring_case(member.key(), name)) return member.content;
  }
  return {};
}

/// Applies the changes that a `differ` lists. Array items are inserted and deleted last, so that no
/// change shifts another's index.
class patcher {
 public:
  patcher(execution& run, value document) : run_{run}, document_{std::move(document)} {}

  fallible<void> apply(const value& change) {
    const auto kind = field_of_change(change, "Type");
    const auto steps = field_of_change(change, "Path");
    if (!steps.is_array() || (kind != "create" && kind != "update" && kind != "delete")) {
      return refusal("a change needs a Path, and a Type of create, update or delete");
    }
    auto content = field_of_change(change, "To");
    run_.check_depth(steps.items().size() + content.depth());
    run_.spend_throughout(steps);
    path keys;
    for (const auto& step : steps.items()) keys.push_back(to_text(step));
    if (keys.empty() || kind == "update") return set_at(document_, keys, std::move(content));

    const path parent{keys.begin(), keys.end() - 1};
    if (shape_at(parent) == value::kind::array)
      return postpone(parent, keys.back(),
                      kind == "create" ? std::optional{content} : std::nullopt);
    if (kind == "create") return set_at(document_, keys, std::move(content));
    erase_at(document_, keys);
    return {};
  }

  fallible<value> finish() && {
    // An array sorts after the arrays that contain it, so reverse order edits the innermost first.
    for (const auto& [keys, edits] : arrays_ | std::views::reverse) {
      if (const auto done = set_at(document_, keys, edited(get_at(document_, keys), edits));
          !done) {
        return refusal(done.error());
      }
    }
    return std::move(document_);
  }

 private:
  struct array_edits {
    /// By their index before the changes.
    std::set<std::size_t> deleted;
    /// By their index after them.
    std::multimap<std::size_t, value> created;
  };

  value::kind shape_at(const path& keys) {
    if (std::ranges::find(keys, "*") != keys.end()) run_.spend_throughout(document_);
    const auto found = get_at(document_, keys);
    // Adding or removing a key moves those after it.
    run_.spend(found.members().size() / 32);
    return found.type();
  }

  fallible<void> postpone(const path& array, std::string_view key, std::optional<value> created) {
    const auto index = number_from<std::size_t>(key);
    if (!index) return refusal("an array's index must be a number");
    if (created) {
      arrays_[array].created.emplace(*index, std::move(*created));
    } else {
      arrays_[array].deleted.insert(*index);
    }
    return {};
  }

  value edited(const value& array, const array_edits& edits) {
    run_.spend_on(array);
    value::array items;
    auto next = edits.created.begin();
    for (std::size_t index = 0; index < array.items().size(); ++index) {
      for (; next != edits.created.end() && next->first <= items.size(); ++next)
        items.push_back(next->second);
      if (!edits.deleted.contains(index)) items.push_back(array.items()[index]);
    }
    for (; next != edits.created.end(); ++next) items.push_back(next->second);
    return items;
  }

  execution& run_;
  value document_;
  std::map<path, array_edits> arrays_;
};

outcome apply_changes(call& c) {
  if (c.target().is_null() || c[0].is_null()) return c.take_target();
  if (!c[0].is_array()) return c.fail_type(type::array, c.outcome_of(0));
  patcher patched{c.run(), c.take_target()};
  for (const auto& change : c[0].items()) {
    if (const auto done = patched.apply(change); !done)
      return c.fail("cannot apply a change: " + done.error());
  }
  return c.unwrap(std::move(patched).finish());
}

}  // namespace

void add_changes(library& to) {
  to.topic("Objects");
  to.method("diff", type::any,
            "The changes that lead to another value, each with `Type`, `Path`, `From` and `To`. "
            "The order of an array's items does not count.")
      .takes("other", type::any)
      .runs([](call& c) -> outcome {
        if (c.target().is_null()) return nullptr;
        return differ{c.run()}.between(c.target(), c[0]);
      });
  to.method("patch", type::any, "With the changes that `diff` gave.")
      .takes("changelog", type::any)
      .runs(apply_changes);
}

}  // namespace eddy::bloblang
