#include "bloblang/batch_wide.hpp"

#include <algorithm>
#include <span>

#include "bloblang/execution.hpp"
#include "bloblang/library.hpp"

namespace eddy::bloblang {
namespace {

/// Walks a query, and follows the compiler's rules for what each name refers to.
class batch_wide_check {
 public:
  explicit batch_wide_check(const std::function<bool(const std::string&)>& is_outer_lambda)
      : is_outer_lambda_{is_outer_lambda} {}

  bool holds(const syntax::node& query) {
    switch (query.shape) {
      case syntax::form::name:
        return is_bound(query.text);
      case syntax::form::variable:
        found.variables.push_back(query.text);
        return true;
      case syntax::form::function:
      case syntax::form::method:
        return holds_for_call(query);
      case syntax::form::lambda:
        return holds_for_lambda(query);
      case syntax::form::match:
        return holds_for_match(query.children);
      default:
        return holds_for_all(query.children);
    }
  }

  batch_wide_query found;

 private:
  bool holds_for_all(std::span<const syntax::node> queries) {
    return std::ranges::all_of(queries, [this](const auto& one) { return holds(one); });
  }

  bool holds_in_new_context(std::span<const syntax::node> queries) {
    const scoped_change deeper{unnamed_contexts_, unnamed_contexts_ + 1};
    return holds_for_all(queries);
  }

  bool is_bound(const std::string& name) const {
    if (std::ranges::find(lambdas_, name) != lambdas_.end()) return true;
    return name != "root" && !is_outer_lambda_(name) && unnamed_contexts_ > 0;
  }

  bool holds_for_lambda(const syntax::node& lambda) {
    if (unnamed_contexts_ == 0) return false;
    const scoped_change named{unnamed_contexts_, unnamed_contexts_ - 1};
    lambdas_.push_back(lambda.text == "_" ? "" : lambda.text);
    const bool body_holds = holds_for_all(lambda.children);
    lambdas_.pop_back();
    return body_holds;
  }

  bool holds_for_match(std::span<const syntax::node> parts) {
    // Without a subject, a case is compared with `this`, which the syntax does not show.
    return parts.front().shape != syntax::form::blank && holds(parts.front()) &&
           holds_in_new_context(parts.subspan(1));
  }

  bool holds_for_call(const syntax::node& invocation) {
    const bool method = invocation.shape == syntax::form::method;
    const auto* callee = library::standard().find(invocation.text, method);
    if (callee == nullptr) return false;
    const bool picks_message = method && (callee->name == "from" || callee->name == "from_all");
    if (!picks_message && !is_fixed(*callee)) return false;
    found.reads_all_messages |= picks_message && callee->name == "from_all";
    if (method) {
      const scoped_change picked{message_picked_, message_picked_ || picks_message};
      if (!holds(invocation.children.front())) return false;
    }
    const auto arguments = std::span{invocation.children}.subspan(method ? 1 : 0);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const auto one = arguments.subspan(i, 1);
      const bool new_context = takes_query(*callee, i, one.front().label);
      if (!(new_context ? holds_in_new_context(one) : holds_for_all(one))) return false;
    }
    return true;
  }

  bool is_fixed(const builtin& callee) const {
    if (callee.has(trait::reads_viewed)) return message_picked_;
    return !callee.has(trait::impure) || callee.name == "batch_size" || callee.name == "throw";
  }

  static bool takes_query(const builtin& callee, std::size_t position, std::string_view label) {
    const auto& all = callee.parameters;
    if (!label.empty()) {
      const auto named = std::ranges::find(all, label, &parameter::name);
      return named != all.end() && named->accepts == type::query;
    }
    return !all.empty() && all[std::min(position, all.size() - 1)].accepts == type::query;
  }

  const std::function<bool(const std::string&)>& is_outer_lambda_;
  std::vector<std::string> lambdas_;
  /// How many values within the query `this` can refer to.
  std::size_t unnamed_contexts_ = 0;
  /// Whether the walk is in the target of a `from` or a `from_all`.
  bool message_picked_ = false;
};

}  // namespace

std::optional<batch_wide_query> as_batch_wide(
    const syntax::node& query, const std::function<bool(const std::string&)>& is_outer_lambda) {
  batch_wide_check check{is_outer_lambda};
  if (!check.holds(query)) return std::nullopt;
  return std::move(check.found);
}

}  // namespace eddy::bloblang
