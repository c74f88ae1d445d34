#include "bloblang/operators.hpp"

#include <fmt/format.h>

#include "bloblang/arithmetic.hpp"
#include "bloblang/execution.hpp"
#include "bloblang/time/timestamp.hpp"

namespace eddy::bloblang {
namespace {

bool is_timestamp(const value& content) { return content.type() == value::kind::timestamp; }

/// Orders by instant, whatever the zones. If a string is not a time, both are ordered as text.
std::optional<std::partial_ordering> order_in_time(const value& a, const value& b) {
  if (!(a.is_text() || is_timestamp(a)) || !(b.is_text() || is_timestamp(b))) return std::nullopt;
  const auto first = to_timestamp(a);
  const auto second = to_timestamp(b);
  if (!first || !second) return to_text(a) <=> to_text(b);
  return nanoseconds_since_epoch(*first) <=> nanoseconds_since_epoch(*second);
}

struct operands {
  operand left;
  operand right;

  error mismatch(std::string_view verb, const outcome& a, const outcome& b) const {
    return mapping_error(fmt::format("cannot {} types {} (from {}) and {} (from {})", verb,
                                     type_name(a), left.description, type_name(b),
                                     right.description));
  }

  outcome compute(std::string_view verb, fallible<value> (*operation)(const value&, const value&),
                  const outcome& a, const outcome& b) const {
    if (!a->is_number() || !b->is_number()) return mismatch(verb, a, b);
    auto answer = operation(*a, *b);
    if (answer) return std::move(*answer);
    return mapping_error(fmt::format("cannot {} {} and {}: {}", verb, left.description,
                                     right.description, answer.error()));
  }
};

/// Builds an operator that always evaluates both sides.
template <class Operation>
expression_ptr strict(operands both, Operation operation) {
  return make_expression([both = std::move(both), operation](const scope& where) -> outcome {
    auto a = both.left.query->evaluate(where);
    if (a.failed()) return a;
    auto b = both.right.query->evaluate(where);
    if (b.failed()) return b;
    return operation(where.run, both, a, b);
  });
}

expression_ptr arithmetic(operands both, std::string_view verb,
                          fallible<value> (*operation)(const value&, const value&)) {
  return strict(std::move(both),
                [=](execution&, const operands& sides, const outcome& a, const outcome& b) {
                  return sides.compute(verb, operation, a, b);
                });
}

outcome plus(execution& run, const operands& sides, const outcome& a, const outcome& b) {
  if (is_timestamp(*a) && b->is_text()) return plus(run, sides, to_text(*a), b);
  if (a->is_text() && is_timestamp(*b)) return plus(run, sides, a, to_text(*b));
  if (!a->is_text() || !b->is_text()) return sides.compute("add", add, a, b);
  run.check_size(a->text().size() + b->text().size());
  value joined = std::string{a->text()}.append(b->text());
  run.spend_on(joined);
  return joined;
}

expression_ptr equality(operands both, bool wanted) {
  return strict(std::move(both),
                [=](execution& run, const operands&, const outcome& a, const outcome& b) {
                  return (a.present() && b.present() && equal(run, *a, *b)) == wanted;
                });
}

expression_ptr comparison(operands both, bool (*holds)(std::partial_ordering)) {
  return strict(
      std::move(both),
      [=](execution& run, const operands& sides, const outcome& a, const outcome& b) -> outcome {
        run.spend_on(a->weight() < b->weight() ? *a : *b);
        if (const auto ordering = order(*a, *b)) return holds(*ordering);
        return sides.mismatch("compare", a, b);
      });
}

outcome condition(const operand& side, const scope& where) {
  auto answer = side.query->evaluate(where);
  if (answer.failed()) return answer;
  if (const auto truth = truth_of(*answer)) return *truth;
  return type_error("bool", answer, side.description);
}

/// Builds `&&` or `||`. The right side is skipped when the left equals `decisive`.
expression_ptr logic(operands both, bool decisive) {
  return make_expression([both = std::move(both), decisive](const scope& where) {
    auto left = condition(both.left, where);
    return left.failed() || left.is_true() == decisive ? left : condition(both.right, where);
  });
}

}  // namespace

expression_ptr make_operation(std::string_view symbol, operand left, operand right) {
  using ordering = std::partial_ordering;
  operands both{std::move(left), std::move(right)};
  if (symbol == "+") return strict(std::move(both), plus);
  if (symbol == "-") return arithmetic(std::move(both), "subtract", subtract);
  if (symbol == "*") return arithmetic(std::move(both), "multiply", multiply);
  if (symbol == "/") return arithmetic(std::move(both), "divide", divide);
  if (symbol == "%") return arithmetic(std::move(both), "modulo", remainder);
  if (symbol == "<") return comparison(std::move(both), [](ordering o) { return o < 0; });
  if (symbol == "<=") return comparison(std::move(both), [](ordering o) { return o <= 0; });
  if (symbol == ">") return comparison(std::move(both), [](ordering o) { return o > 0; });
  if (symbol == ">=") return comparison(std::move(both), [](ordering o) { return o >= 0; });
  if (symbol == "==" || symbol == "!=") return equality(std::move(both), symbol == "==");
  return logic(std::move(both), symbol == "||");
}

bool equal(execution& run, const value& a, const value& b) {
  if (a.is_bool()) return a.as_bool() == truth_of(b);
  if (is_timestamp(a) != is_timestamp(b))
    return order_in_time(a, b) == std::partial_ordering::equivalent;
  run.spend_throughout(a.weight() < b.weight() ? a : b);
  return a == b;
}

std::optional<std::partial_ordering> order(const value& a, const value& b) {
  if (a.is_number() && b.is_number()) return compare_numbers(a, b);
  if (a.is_text() && b.is_text()) return a.text() <=> b.text();
  return order_in_time(a, b);
}

std::optional<bool> truth_of(const value& content) {
  if (content.is_bool()) return content.as_bool();
  if (content.is_number()) return content.to_double() != 0.0;
  return std::nullopt;
}

}  // namespace eddy::bloblang
