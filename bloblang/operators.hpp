#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "bloblang/expression.hpp"

namespace eddy::bloblang {

/// A compiled query, and how a failure's text refers to it: "field `this.id`".
struct operand {
  expression_ptr query;
  std::string source;
};

/// Any binary operator but `|`, which is the method `or`.
expression_ptr make_operation(std::string_view symbol, operand left, operand right);

/// What `==` says. Values of different types are unequal, except that a bool on the left takes a
/// number for its truth.
bool equal(execution& run, const value& a, const value& b);

/// Nothing unless both are numbers, or each is text or a timestamp.
std::optional<std::partial_ordering> order(const value& a, const value& b);

/// A bool, or whether a number is other than zero.
std::optional<bool> truth_of(const value& content);

}  // namespace eddy::bloblang
