#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/value/value.hpp"

/// The tree that the parser makes and the compiler reads.
///
/// Some syntax is shorthand, which the parser turns into a call: `a | b` into `a.or(b)`, `a.(b)`
/// into `a.map(b)`, `!a` into `a.not()`, and `@key`, `a[i]` and `a[i:j]` into the names below.
namespace eddy::bloblang::syntax {

inline constexpr std::string_view metadata_function = "@";
/// A `content()` that is used as text. The method form wraps a variable that may hold `content()`.
inline constexpr std::string_view text_function = "content as text";
inline constexpr std::string_view index_method = "[]";
inline constexpr std::string_view slice_method = "[:]";

enum class form : std::uint8_t {
  literal,
  name,         ///< `this`, `root`, a lambda's name, or else a field of `this`.
  variable,     ///< `$text`.
  field,        ///< The key `text` of its one child.
  array,        ///< Children: the items.
  object,       ///< Children: each key, then its value.
  function,     ///< Children: the arguments.
  method,       ///< Children: the target, then the arguments.
  operation,    ///< The operator `text` between two children.
  lambda,       ///< `text -> child`.
  conditional,  ///< Children: each condition, then its result; lastly any `else`.
  match,        ///< Children: the subject, then each case followed by its result.
  blank,        ///< The `_` of a case, or the subject of a `match` that has none.
};

struct node {
  form shape = form::blank;
  std::size_t offset = 0;
  std::string text;
  value literal;
  std::vector<node> children;
  /// For a named argument, the parameter's name.
  std::string label;
  /// The height of this subtree. The parser limits it, because everything that walks the tree
  /// recurses.
  std::size_t height = 1;

  bool is(form wanted, std::string_view name) const { return shape == wanted && text == name; }
};

/// Returns how error messages refer to a query, as in "field `this.id`".
std::string describe(const node& query);

struct statement;

struct branch {
  /// Empty for `else`.
  std::optional<node> condition;
  std::vector<statement> body;
};

enum class action : std::uint8_t {
  assign,  ///< `root.path = query`.
  let,     ///< `let name = query`.
  set_metadata,
  replace_metadata,
  choose,      ///< `if` and its `else` branches.
  define_map,  ///< The one branch is the body.
  import,
  from,
};

struct statement {
  action does = action::assign;
  std::size_t offset = 0;
  /// The name of the variable, the metadata key, the map or the file.
  std::string name;
  std::vector<std::string> path;
  node query;
  std::vector<branch> branches;
};

}  // namespace eddy::bloblang::syntax
