#include "bloblang/targets.hpp"

#include <algorithm>
#include <map>

#include "bloblang/library.hpp"
#include "bloblang/parser.hpp"

namespace eddy::bloblang {
namespace {

/// Walks a mapping, and follows each chain of fields to the path that it names.
class target_finder {
 public:
  /// Nothing stands for a value that is not a part of the message.
  using origin = std::optional<path>;
  /// What `this`, the lambdas' names and the variables stand for. A variable starts with `$`.
  using scope = std::map<std::string, origin>;

  targets found;

  void follow(std::span<const syntax::statement> statements, scope& names) {
    using syntax::action;
    for (const auto& one : statements) {
      if (one.does == action::define_map) continue;
      if (one.does == action::let) {
        names['$' + one.name] = resolve(one.query, names);
      } else {
        read(one.query, names);
      }
      if (one.does == action::assign) found.assigned.push_back(*joined(path{"this"}, one.path));
      if (one.does == action::set_metadata) found.assigned.push_back({"@", one.name});
      if (one.does == action::replace_metadata) found.assigned.push_back({"@"});
      for (const auto& [condition, body] : one.branches) {
        if (condition) read(*condition, names);
        follow(body, names);
      }
    }
  }

 private:
  static origin joined(origin base, const path& more) {
    if (base) base->insert(base->end(), more.begin(), more.end());
    return base;
  }

  /// Appends the path in a call's only argument, if that is a literal.
  static origin with_argument(origin base, std::span<const syntax::node> arguments) {
    if (arguments.size() != 1 || !arguments.front().literal.is_string()) return base;
    return joined(std::move(base), split_path(arguments.front().literal.text()).value_or(path{}));
  }

  void read(const syntax::node& query, const scope& names) {
    if (auto named = resolve(query, names)) found.read.push_back(std::move(*named));
  }

  /// Returns the path that `query` names. If it is no mere path, records what it reads.
  origin resolve(const syntax::node& query, const scope& names) {
    using syntax::form;
    const std::span<const syntax::node> children = query.children;
    if (query.shape == form::name || query.shape == form::variable) {
      const auto known = names.find((query.shape == form::variable ? "$" : "") + query.text);
      return known != names.end() ? known->second : joined(names.at("this"), {query.text});
    }
    if (query.shape == form::field) return joined(resolve(children.front(), names), {query.text});
    if (query.is(form::function, "json")) return with_argument(path{"this"}, children);
    if (query.is(form::method, "get") && children.back().literal.is_string()) {
      return with_argument(resolve(children.front(), names), children.subspan(1));
    }
    if (query.shape == form::function && lists_metadata(query.text)) {
      const bool keyed = !children.empty() && children.front().literal.is_string();
      return keyed ? path{"@", std::string{children.front().literal.text()}} : path{"@"};
    }
    auto inner = names;
    auto rest = children;
    if (query.shape == form::lambda) inner[query.text] = std::nullopt;
    const bool has_subject = query.shape == form::match && children.front().shape != form::blank;
    if (has_subject || query.is(form::method, "map")) {
      const auto subject = resolve(children.front(), names);
      if (subject) found.read.push_back(*subject);
      rest = children.subspan(1);
      const bool named = !has_subject && rest.front().shape == form::lambda;
      inner[named ? rest.front().text : "this"] = subject;
      if (named) rest = rest.front().children;
    }
    for (const auto& child : rest) read(child, inner);
    return std::nullopt;
  }

  static bool lists_metadata(const std::string& function) {
    const auto* callee = library::standard().find(function, false);
    return callee != nullptr && callee->has(trait::lists_metadata);
  }
};

}  // namespace

bool targets::depends_on(const targets& other) const {
  return std::ranges::any_of(other.assigned, [&](const path& given) {
    return std::ranges::any_of(read, [&](const path& wanted) {
      return std::ranges::mismatch(given, wanted).in1 == given.end();
    });
  });
}

targets targets_of(std::string_view source) {
  target_finder finder;
  target_finder::scope names{{"this", path{"this"}}, {"root", std::nullopt}};
  finder.follow(parse_mapping(source), names);
  return std::move(finder.found);
}

}  // namespace eddy::bloblang
