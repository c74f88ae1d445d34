#include <algorithm>

#include "bloblang/library.hpp"
#include "bloblang/query_compiler.hpp"

namespace eddy::bloblang {
namespace {

using syntax::form;
using syntax::node;

bool may_read_message(const builtin& callee) {
  return callee.has(trait::impure) && !callee.has(trait::self_contained) &&
         !callee.has(trait::reads_file) && callee.name != "env" && callee.name != "hostname";
}

bool is_blank_literal(const node& query) {
  return query.shape == form::literal && query.literal.text().empty();
}

}  // namespace

operand_source query_compiler::source_of(const node& query) {
  using enum operand_source;
  const std::span parts{query.children};
  switch (query.shape) {
    case form::name: {
      auto index = find_binding(query.text);
      if (!index) index = find_binding(std::nullopt);
      return query.text != "root" && index && bindings_[*index].from_config ? config : message;
    }
    case form::variable: {
      const auto known = variable_sources_.find(query.text);
      return known != variable_sources_.end() ? known->second : message;
    }
    case form::lambda: {
      const auto context = find_binding(std::nullopt);
      if (!context) return message;
      bindings_[*context].lambda_name = query.text;
      const auto source = source_of(parts.front());
      bindings_[*context].lambda_name.reset();
      return source;
    }
    case form::conditional:
    case form::match:
      return source_of_choice(query);
    case form::function:
    case form::method:
      return source_of_call(query);
    default:
      break;
  }
  if (!query.is(form::operation, "+")) return is_config(parts) ? config : message;
  const auto left = source_of(parts[0]);
  if (left != config) return left;
  const auto right = source_of(parts[1]);
  return is_blank_literal(parts[0]) ? right : std::min(right, prefixed);
}

void query_compiler::record_assignment(const std::string& name, const node& query) {
  const auto source = source_of(query);
  // The assignment may be in a branch that is not taken, so earlier assignments still count.
  auto& known = variable_sources_[name];
  known = std::max(known, source);
}

bool query_compiler::is_config(std::span<const node> queries) {
  return std::ranges::all_of(
      queries, [this](const node& one) { return source_of(one) == operand_source::config; });
}

operand_source query_compiler::source_of_choice(const node& choice) {
  const std::span parts{choice.children};
  const bool matches = choice.shape == form::match;
  const bool has_subject = matches && parts.front().shape != form::blank;
  if (has_subject) bindings_.push_back({.from_config = is_config(parts.first(1))});
  // Conditions only choose among the results.
  auto worst = !matches && parts.size() % 2 == 1 ? source_of(parts.back()) : operand_source::config;
  for (std::size_t at = matches ? 2 : 1; at < parts.size(); at += 2) {
    worst = std::max(worst, source_of(parts[at]));
  }
  if (has_subject) bindings_.pop_back();
  return worst;
}

operand_source query_compiler::source_of_call(const node& invocation) {
  using enum operand_source;
  const std::span parts{invocation.children};
  const bool method = invocation.shape == form::method;
  const auto* callee = library::standard().find(invocation.text, method);
  if (callee == nullptr || may_read_message(*callee)) return message;
  if (!method) return is_config(parts) ? config : message;

  const auto target = source_of(parts.front());
  if (callee->name == "uppercase" || callee->name == "lowercase") return target;
  if (target != config) return message;
  const bool on_items = callee->takes_only_queries();
  if (on_items) bindings_.push_back({.from_config = true});
  const bool fixed = is_config(parts.subspan(1));
  if (on_items) bindings_.pop_back();
  if (fixed) return config;
  const auto layout = parts.front().literal.text();
  return callee->name == "format" && !layout.empty() && !layout.starts_with('%') ? prefixed
                                                                                 : message;
}

}  // namespace eddy::bloblang
