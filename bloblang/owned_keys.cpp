#include "bloblang/owned_keys.hpp"

#include <set>

#include "bloblang/library.hpp"

namespace eddy::bloblang {
namespace {

using key_set = std::set<std::string>;

bool calls_with(const syntax::node& query, syntax::form shape, trait wanted) {
  if (query.shape != shape) return false;
  const auto* callee = library::standard().find(query.text, shape == syntax::form::method);
  return callee != nullptr && callee->has(wanted);
}

/// Adds the metadata keys that a query reads by name. `query()` and the like read no metadata.
void add_keys_read(const syntax::node& query, key_set& read) {
  using syntax::form;
  const auto gives_metadata = [](const syntax::node& one) {
    return calls_with(one, form::function, trait::lists_metadata);
  };
  const bool of_metadata = !query.children.empty() && gives_metadata(query.children.front());
  if (of_metadata && query.shape == form::field) read.insert(query.text);
  const bool names_keys =
      gives_metadata(query) || (of_metadata && calls_with(query, form::method, trait::picks_keys));
  for (const auto& child : query.children) {
    if (names_keys && child.literal.is_string()) read.emplace(child.literal.text());
    add_keys_read(child, read);
  }
}

/// Adds the keys of the object literals that may become all metadata. An object within another is
/// only a value, unless a method or a path may pick it out.
void add_keys_listed(const syntax::node& query, bool picked_from, key_set& listed) {
  using syntax::form;
  for (std::size_t i = 0; i < query.children.size(); ++i) {
    const auto& child = query.children[i];
    if (query.shape != form::object) {
      const bool is_target = i == 0 && (query.shape == form::method || query.shape == form::field);
      add_keys_listed(child, picked_from || is_target, listed);
    } else if (i % 2 == 0) {
      if (child.literal.is_string()) listed.emplace(child.literal.text());
    } else if (picked_from) {
      add_keys_listed(child, true, listed);
    }
  }
}

key_set keys_set_by(const syntax::statement& one) {
  key_set keys;
  if (one.does == syntax::action::replace_metadata) add_keys_listed(one.query, false, keys);
  if (one.does == syntax::action::set_metadata &&
      !one.query.is(syntax::form::function, "deleted")) {
    keys.insert(one.name);
  }
  return keys;
}

/// `conditions` has the keys that the enclosing `if` statements read, and `so_far` all that are
/// read.
void add_owned(std::span<const syntax::statement> statements, const key_set& conditions,
               key_set& so_far, named_keys& keys) {
  for (const auto& one : statements) {
    auto read = conditions;
    add_keys_read(one.query, read);
    for (const auto& key : keys_set_by(one)) {
      if (read.contains(key)) continue;
      keys.owned.push_back(key);
      if (so_far.contains(key)) keys.read_first.push_back(key);
    }
    for (const auto& [condition, body] : one.branches) {
      if (condition) add_keys_read(*condition, read);
      add_owned(body, read, so_far, keys);
    }
    so_far.merge(read);
  }
}

}  // namespace

void find_owned_keys(std::span<const syntax::statement> statements, named_keys& keys) {
  key_set so_far;
  add_owned(statements, {}, so_far, keys);
}

std::optional<std::vector<std::string>> keys_removed_by(const syntax::node& query) {
  using syntax::form;
  if (calls_with(query, form::function, trait::lists_metadata) && query.children.empty())
    return std::vector<std::string>{};
  const bool adds = query.is(form::method, "assign") || query.is(form::method, "merge");
  if (!adds && !query.is(form::method, "without")) return std::nullopt;
  auto removed = keys_removed_by(query.children.front());
  if (adds || !removed) return removed;
  for (const auto& argument : std::span{query.children}.subspan(1)) {
    if (!argument.literal.is_string()) return std::nullopt;
    removed->emplace_back(argument.literal.text());
  }
  return removed;
}

}  // namespace eddy::bloblang
