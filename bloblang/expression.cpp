#include "bloblang/expression.hpp"

#include "bloblang/execution.hpp"

namespace eddy::bloblang {
namespace {

class constant_expression final : public expression {
 public:
  explicit constant_expression(outcome known) : known_{std::move(known)} {}

  outcome evaluate(const scope& /*where*/) const override { return known_; }
  const outcome* constant() const override { return &known_; }

 private:
  outcome known_;
};

}  // namespace

expression_ptr make_constant(outcome known) {
  return std::make_unique<constant_expression>(std::move(known));
}

outcome block::execute(const scope& where) const {
  for (const auto& [line, action] : statements) {
    where.run.spend(1);
    if (const auto done = action->evaluate(where); done.failed()) return done.at_line(line);
  }
  return outcome::nothing();
}

outcome routine::execute(execution& run, const outcome* context, outcome root) const {
  frame locals{std::move(root), std::vector(variable_count, outcome::nothing())};
  const scope top{run, locals};
  auto done = body.execute(context != nullptr ? top.with(**context, context->condition()) : top);
  return done.failed() ? std::move(done) : std::move(locals.root);
}

}  // namespace eddy::bloblang
