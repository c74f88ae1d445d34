#include "bloblang/fold_rewrite.hpp"

#include <algorithm>

#include "bloblang/library.hpp"

namespace eddy::bloblang {
namespace {

using syntax::form;
using syntax::node;

bool is_field_of(const node& query, std::string_view name, std::string_view key) {
  return query.is(form::field, key) && query.children.front().is(form::name, name);
}

/// Whether `name` appears other than in `name.value`.
bool may_read_tally(const node& query, std::string_view name) {
  if (is_field_of(query, name, "value")) return false;
  return query.is(form::name, name) || std::ranges::any_of(query.children, [&](const node& child) {
           return may_read_tally(child, name);
         });
}

bool has_unnamed_arguments(const node& query, std::size_t count) {
  return query.shape == form::method && query.children.size() == count + 1 &&
         query.children.back().label.empty();
}

}  // namespace

std::optional<node> rewrite_fold(const node& invocation) {
  if (invocation.text != "fold" || !has_unnamed_arguments(invocation, 2)) return std::nullopt;
  const auto& lambda = invocation.children.back();
  if (lambda.shape != form::lambda || lambda.text == "_") return std::nullopt;
  const auto& step = lambda.children.front();
  const auto linear_name = "fold " + step.text;
  if (!has_unnamed_arguments(step, 1) || library::standard().find(linear_name, true) == nullptr ||
      !is_field_of(step.children.front(), lambda.text, "tally") ||
      may_read_tally(step.children.back(), lambda.text)) {
    return std::nullopt;
  }
  auto linear = invocation;
  linear.text = linear_name;
  linear.children.back().children.front() = step.children.back();
  return linear;
}

}  // namespace eddy::bloblang
