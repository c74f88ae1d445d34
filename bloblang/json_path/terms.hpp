#pragma once

#include <vector>

#include "bloblang/json_path/json_path.hpp"

/// What the parser builds a JSONPath from.
namespace eddy::bloblang::json_path {

/// One step of a path.
struct selector {
  /// Appends what it selects from `at.current`.
  std::function<void(const eval_context& at, value::array& into)> select;
  /// Whether it can select several values. If so, the whole path returns an array.
  bool many = true;
};

selector select_keys(std::vector<term> keys);
selector select_all();
/// Selects the value itself, and everything inside it at any depth.
selector select_descendants();
selector select_if(term test);
/// Any of the bounds may be null.
selector select_slice(term start, term end, term step);

term make_path(bool from_root, std::vector<selector> steps);
term make_literal(value constant);
term make_list(std::vector<term> items);
term make_negation(term operand);
term make_conditional(term test, term chosen, term otherwise);
/// `symbol` must outlive the term.
term make_binary(std::string_view symbol, term left, term right);

}  // namespace eddy::bloblang::json_path
