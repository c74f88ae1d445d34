#include "bloblang/fold_rewrite.hpp"

#include <algorithm>

#include "bloblang/library.hpp"

namespace eddy::bloblang {
namespace {

using syntax::form;
using syntax::node;

/// Rewrites a fold's query, which returns the next tally, to return just the parts to add.
class step_rewriter {
 public:
  /// `context` is the lambda's name, or `this`.
  explicit step_rewriter(std::string_view context) : context_{context} {}

  /// The one method or operator that all the steps use.
  const std::string& joiner() const { return joiner_; }

  /// Returns false if the step cannot be rewritten. `step` must then be discarded.
  bool rewrite(node& step) {
    if (step.shape == form::conditional) return rewrite_conditional(step.children);
    if (step.shape == form::match) return rewrite_match(step.children);
    node parts{
        .shape = form::function, .offset = step.offset, .text = std::string{fold_parts_function}};
    if (!gather_parts(step, parts.children)) return false;
    step = std::move(parts);
    return true;
  }

 private:
  bool is_field(const node& query, std::string_view key) const {
    return query.is(form::field, key) && query.children.front().is(form::name, context_);
  }

  bool may_read_tally(const node& query) const {
    if (is_field(query, "value")) return false;
    // Without a lambda, a bare `tally` reads the tally, and so can a nested lambda that names
    // `this`.
    if (context_ == "this" && (query.is(form::name, "tally") || query.shape == form::lambda))
      return true;
    return query.is(form::name, context_) ||
           std::ranges::any_of(query.children,
                               [&](const node& child) { return may_read_tally(child); });
  }

  bool gather_parts(const node& step, std::vector<node>& parts) {
    if (is_field(step, "tally")) return true;
    if (step.shape != form::method && step.shape != form::operation) return false;
    if (joiner_.empty()) joiner_ = step.text;
    const bool takes_several = step.text == "append" || step.text == "concat";
    if (step.text != joiner_ || (step.children.size() != 2 && !takes_several) ||
        !gather_parts(step.children.front(), parts)) {
      return false;
    }
    for (const auto& part : std::span{step.children}.subspan(1)) {
      if (!part.label.empty() || may_read_tally(part)) return false;
      parts.push_back(part);
    }
    return true;
  }

  /// `cases` alternates tests and their results.
  bool rewrite_cases(std::span<node> cases) {
    for (; !cases.empty(); cases = cases.subspan(2)) {
      if (may_read_tally(cases[0]) || !rewrite(cases[1])) return false;
    }
    return true;
  }

  bool rewrite_conditional(std::span<node> children) {
    const bool has_else = children.size() % 2 == 1;
    return has_else && rewrite_cases(children.first(children.size() - 1)) &&
           rewrite(children.back());
  }

  bool rewrite_match(std::span<node> children) {
    const bool has_default =
        children.size() > 1 && children[children.size() - 2].shape == form::blank;
    return has_default && context_ != "this" && !may_read_tally(children.front()) &&
           rewrite_cases(children.subspan(1));
  }

  std::string_view context_;
  std::string joiner_;
};

}  // namespace

std::optional<node> rewrite_fold(const node& invocation) {
  if (!invocation.is(form::method, "fold") || invocation.children.size() != 3) return std::nullopt;
  auto linear = invocation;
  auto& query = linear.children[linear.children[1].label == "query" ? 1 : 2];
  const bool named = query.shape == form::lambda;
  if (named && query.text == "_") return std::nullopt;

  const auto label = query.label;
  step_rewriter steps{named ? std::string_view{query.text} : "this"};
  if (!steps.rewrite(named ? query.children.front() : query)) return std::nullopt;
  query.label = label;
  linear.text = "fold " + steps.joiner();
  if (library::standard().find(linear.text, true) == nullptr) return std::nullopt;
  return linear;
}

}  // namespace eddy::bloblang
