#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "bloblang/expression.hpp"

namespace eddy::bloblang {

/// A compiled query, and how error messages refer to it, as in "field `this.id`".
struct operand {
  expression_ptr query;
  std::string description;
};

/// Builds any binary operator except `|`, which the parser turns into the method `or`.
expression_ptr make_operation(std::string_view symbol, operand left, operand right);

/// Implements `==`. Values of different types are unequal, except that a bool on the left converts
/// a number to a bool, and a timestamp can equal a string that names the same time.
bool equal(execution& run, const value& a, const value& b);

/// Orders two values. Returns nullopt unless both are numbers, or each is text or a timestamp.
std::optional<std::partial_ordering> order(const value& a, const value& b);

/// Converts a bool or a number to a bool. Returns nullopt for any other value.
std::optional<bool> truth_of(const value& content);

}  // namespace eddy::bloblang
