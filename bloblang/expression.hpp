#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "bloblang/named_keys.hpp"
#include "bloblang/outcome.hpp"

namespace eddy::bloblang {

class execution;

/// What the statements of a mapping, or of one application of a map, assign to.
struct frame {
  outcome root = outcome::nothing();
  /// Indexed by the slot that the compiler gave each name. An unset variable holds nothing.
  std::vector<outcome> variables;
};

/// The environment in which an expression is evaluated. Each value that `this` or a lambda's name
/// can refer to adds a scope to a chain on the stack. The compiler has counted the links from each
/// use to its value.
struct scope {
  execution& run;
  frame& locals;
  const value* context = nullptr;
  outcome::state context_state = outcome::state::present;
  const scope* outer = nullptr;

  scope with(const value& inner, outcome::state condition = outcome::state::present) const {
    return {run, locals, &inner, condition, this};
  }
};

/// A compiled query or statement. A statement returns nothing unless it fails.
class expression {
 public:
  virtual ~expression() = default;

  virtual outcome evaluate(const scope& where) const = 0;

  /// Returns the outcome if it is known at compile time, and otherwise null.
  virtual const outcome* constant() const { return nullptr; }
};

using expression_ptr = std::unique_ptr<const expression>;

expression_ptr make_constant(outcome known);

/// Returns an expression that calls `body` with the scope.
template <class Body>
expression_ptr make_expression(Body body) {
  class closure final : public expression {
   public:
    explicit closure(Body body) : body_{std::move(body)} {}
    outcome evaluate(const scope& where) const override { return body_(where); }

   private:
    Body body_;
  };
  return std::make_unique<closure>(std::move(body));
}

/// Statements that run in order until one fails.
struct block {
  struct statement {
    std::size_t line = 0;
    expression_ptr action;
  };
  std::vector<statement> statements;

  outcome execute(const scope& where) const;
};

/// The body of a mapping or of a map.
struct routine {
  block body;
  std::size_t variable_count = 0;

  /// Returns the `root` that the body builds. `context` is the value that a map is applied to.
  outcome execute(execution& run, const outcome* context = nullptr,
                  outcome root = outcome::nothing()) const;
};

/// A compiled mapping, with its maps and what the compiler learned about it.
struct program {
  routine main;
  std::map<std::string, routine, std::less<>> maps;
  bool reads_body = false;
  bool reads_error = false;
  /// Whether it keeps anything from one run to the next.
  bool has_state = false;
  named_keys keys;
};

}  // namespace eddy::bloblang
