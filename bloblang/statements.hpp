#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bloblang/operators.hpp"
#include "bloblang/path.hpp"

/// Builds the expressions that run statements. Assigning nothing has no effect, and assigning
/// `deleted()` removes the target.
namespace eddy::bloblang {

expression_ptr make_root_assignment(path keys, expression_ptr query);
expression_ptr make_variable_assignment(std::size_t slot, expression_ptr query);
expression_ptr make_metadata_assignment(std::string key, expression_ptr query);
/// Builds `meta = ...`. The keys in `named` are literals in the mapping, so they count as set by
/// the pipeline. `removed` is the result of `keys_removed_by` for the query.
expression_ptr make_metadata_replacement(operand all_keys, std::vector<std::string> named,
                                         std::optional<std::vector<std::string>> removed);

struct guarded_block {
  operand condition;
  block body;
};

/// Builds an `if` statement, which runs the first block whose condition is true.
expression_ptr make_choice(std::vector<guarded_block> branches);

}  // namespace eddy::bloblang
