#include "bloblang/owned_keys.hpp"

#include <map>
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

/// Walks a mapping's statements in order, and records the metadata keys that they read and set.
class key_finder {
 public:
  explicit key_finder(named_keys& keys) : keys_{&keys} {}

  /// `conditions` has the keys that the enclosing `if` statements read, and is null outside any.
  void follow(std::span<const syntax::statement> statements, const key_set* conditions) {
    for (const auto& one : statements) {
      auto read = conditions != nullptr ? *conditions : key_set{};
      add_keys_read(one.query, read);
      if (one.does == syntax::action::let) assign(one, read, conditions == nullptr);
      for (const auto& key : keys_set_by(one)) {
        if (read.contains(key)) continue;
        keys_->owned.push_back(key);
        seen_.insert(key);
      }
      for (const auto& [condition, body] : one.branches) {
        if (condition) add_keys_read(*condition, read);
        follow(body, &read);
      }
    }
  }

  /// Adds the metadata keys that a query reads by name. `query()` and the like read no metadata.
  void add_keys_read(const syntax::node& query, key_set& read) {
    using syntax::form;
    const auto add = [&](const std::string& key) {
      read.insert(key);
      if (seen_.insert(key).second) keys_->read_first.push_back(key);
    };
    if (const auto* held = variable_of(query)) read.insert(held->read.begin(), held->read.end());
    const bool of_metadata = !query.children.empty() && is_metadata(query.children.front());
    if (of_metadata && query.shape == form::field) add(query.text);
    const bool names_keys = calls_with(query, form::function, trait::lists_metadata) ||
                            (of_metadata && calls_with(query, form::method, trait::picks_keys));
    for (const auto& child : query.children) {
      if (names_keys && child.literal.is_string()) add(std::string{child.literal.text()});
      add_keys_read(child, read);
    }
  }

 private:
  struct variable {
    key_set read;
    /// The keys of the object literals that it may hold. The second set includes nested objects.
    key_set listed;
    key_set listed_at_any_depth;
    bool is_metadata = false;
  };

  const variable* variable_of(const syntax::node& query) const {
    if (query.shape != syntax::form::variable) return nullptr;
    const auto found = variables_.find(query.text);
    return found != variables_.end() ? &found->second : nullptr;
  }

  bool is_metadata(const syntax::node& query) const {
    if (const auto* held = variable_of(query)) return held->is_metadata;
    return calls_with(query, syntax::form::function, trait::lists_metadata) &&
           query.children.empty();
  }

  void assign(const syntax::statement& let, const key_set& read, bool always) {
    variable next{read, keys_listed(let.query, false), keys_listed(let.query, true),
                  is_metadata(let.query)};
    auto& held = variables_[let.name];
    if (!always) next.read.merge(held.read);
    next.listed.merge(held.listed);
    next.listed_at_any_depth.merge(held.listed_at_any_depth);
    held = std::move(next);
  }

  /// Returns the keys of the object literals that may end up as the whole metadata. A nested object
  /// is only a value, unless a method or a path may pick it out.
  key_set keys_listed(const syntax::node& query, bool picked_from) const {
    using syntax::form;
    if (const auto* held = variable_of(query))
      return picked_from ? held->listed_at_any_depth : held->listed;
    // In `defaults.assign(@)`, existing keys win, so the defaults own nothing.
    if (query.is(form::method, "assign") && query.children.size() == 2 &&
        is_metadata(query.children.back())) {
      return {};
    }
    key_set listed;
    for (std::size_t i = 0; i < query.children.size(); ++i) {
      const auto& child = query.children[i];
      if (query.shape != form::object) {
        const bool is_target =
            i == 0 && (query.shape == form::method || query.shape == form::field);
        listed.merge(keys_listed(child, picked_from || is_target));
      } else if (i % 2 == 0) {
        if (child.literal.is_string()) listed.emplace(child.literal.text());
      } else if (picked_from) {
        listed.merge(keys_listed(child, true));
      }
    }
    return listed;
  }

  key_set keys_set_by(const syntax::statement& one) const {
    if (one.does == syntax::action::replace_metadata) return keys_listed(one.query, false);
    const bool sets = one.does == syntax::action::set_metadata &&
                      !one.query.is(syntax::form::function, "deleted");
    return sets ? key_set{one.name} : key_set{};
  }

  named_keys* keys_;
  std::map<std::string, variable> variables_;
  /// The keys that have been read or owned so far.
  key_set seen_;
};

}  // namespace

void find_owned_keys(std::span<const syntax::statement> statements, named_keys& keys) {
  key_finder{keys}.follow(statements, nullptr);
}

void find_keys_read(const syntax::node& query, named_keys& keys) {
  key_set read;
  key_finder{keys}.add_keys_read(query, read);
}

std::optional<std::vector<std::string>> keys_removed_by(const syntax::node& query) {
  using syntax::form;
  if (calls_with(query, form::function, trait::lists_metadata) && query.children.empty())
    return std::vector<std::string>{};
  const bool adds = query.is(form::method, "assign") || query.is(form::method, "merge");
  if (!adds && !query.is(form::method, "without")) return std::nullopt;
  auto removed = keys_removed_by(query.children.front());
  if (adds && !removed && query.children.size() == 2) return keys_removed_by(query.children.back());
  if (adds || !removed) return removed;
  for (const auto& argument : std::span{query.children}.subspan(1)) {
    if (!argument.literal.is_string()) return std::nullopt;
    removed->emplace_back(argument.literal.text());
  }
  return removed;
}

}  // namespace eddy::bloblang
