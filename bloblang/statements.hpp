#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bloblang/operators.hpp"
#include "bloblang/path.hpp"

/// What statements do when they run. An assignment of nothing is skipped, and one of `deleted()`
/// removes what it names.
namespace eddy::bloblang {

expression_ptr make_root_assignment(path keys, expression_ptr query);
expression_ptr make_variable_assignment(std::size_t slot, expression_ptr query);
expression_ptr make_metadata_assignment(std::string key, expression_ptr query);
/// The keys in `named` are spelled out in the mapping, so they count as set by the pipeline.
/// `removed` is what `keys_removed_by` says of the query.
expression_ptr make_metadata_replacement(operand all_keys, std::vector<std::string> named,
                                         std::optional<std::vector<std::string>> removed);

struct guarded_block {
  operand condition;
  block body;
};

/// Runs the first block whose condition holds.
expression_ptr make_choice(std::vector<guarded_block> branches);

}  // namespace eddy::bloblang
