#include "bloblang/batch_memo.hpp"

#include <algorithm>

namespace eddy::bloblang {
namespace {

/// Compares arrays and objects by address. The memo holds a reference to one side, so that side
/// cannot be changed in place, nor its address reused.
bool is_same_value(const outcome& a, const outcome& b) {
  if (!a.present() || !b.present() || type_name(a) != type_name(b)) return false;
  if (a->is_array()) return a->items().data() == b->items().data();
  if (a->is_object()) return a->members().data() == b->members().data();
  return to_text(*a) == to_text(*b);
}

}  // namespace

expression_ptr batch_memo::remembering(expression_ptr query, std::vector<std::size_t> variables) {
  return make_expression(
      [query = std::move(query), variables = std::move(variables)](const scope& where) {
        if (current == nullptr || where.run.batch().size() < 2) return query->evaluate(where);
        return current->evaluate(*query, variables, where);
      });
}

outcome batch_memo::evaluate(const expression& query, const std::vector<std::size_t>& variables,
                             const scope& where) {
  std::vector<outcome> inputs;
  inputs.reserve(variables.size());
  for (const auto slot : variables) inputs.push_back(where.locals.variables[slot]);

  const std::pair key{&query, where.run.batch().data()};
  const std::lock_guard lock{known_.mutex};
  auto& entries = known_.entries;
  auto found = entries.find(key);
  if (found == entries.end() ||
      !std::ranges::equal(inputs, found->second.variables, is_same_value)) {
    execution::reads read;
    auto answer = where.run.evaluate_noting(query, where, read);
    found = entries.insert_or_assign(key, entry{std::move(inputs), std::move(answer), read}).first;
  }
  where.run.repeat(found->second.read);
  return found->second.answer;
}

}  // namespace eddy::bloblang
