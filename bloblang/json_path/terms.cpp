#include "bloblang/json_path/terms.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "bloblang/arithmetic.hpp"
#include "bloblang/call.hpp"
#include "core/base/number_text.hpp"
#include "core/base/regex.hpp"

namespace eddy::bloblang::json_path {
namespace {

using maybe = std::optional<value>;

template <class Visit>
void for_each_child(const value& container, Visit visit) {
  for (const auto& item : container.items()) visit(item);
  for (const auto& member : container.members()) visit(member.content);
}

/// Converts a number or a numeric string.
maybe as_number(const value& given) {
  if (given.is_number()) return given;
  const auto number = number_from<double>(given.text());
  return number ? maybe{*number} : std::nullopt;
}

std::optional<std::int64_t> as_index(const maybe& given) {
  const auto number = given ? as_number(*given) : std::nullopt;
  return number ? truncated(*number) : std::nullopt;
}

/// Whether a filter passes. Most values count as true, so that `[?(@.isbn)]` tests for a key.
bool holds(const maybe& given) {
  return given && !given->is_null() && *given != "false" && truth_of(*given).value_or(true);
}

const value* child_at(const value& container, const value& key) {
  if (!container.is_array()) return container.find(to_text(key));
  const auto size = std::ssize(container.items());
  const auto index = as_index(key).value_or(size);
  if (index < -size || index >= size) return nullptr;
  return &container.items()[static_cast<std::size_t>(index < 0 ? index + size : index)];
}

void add_descendants(execution& run, const value& top, value::array& into) {
  run.spend(1);
  into.push_back(top);
  for_each_child(top, [&](const value& child) { add_descendants(run, child, into); });
}

/// If one operand is a number and the other a numeric string, converts the string.
std::pair<value, value> coerce_pair(const value& a, const value& b) {
  if (a.is_number() == b.is_number()) return {a, b};
  return {as_number(a).value_or(a), as_number(b).value_or(b)};
}

maybe compare(execution& run, std::string_view symbol, const value& left, const value& right) {
  const auto [a, b] = coerce_pair(left, right);
  if (symbol == "==" || symbol == "!=") return equal(run, a, b) == (symbol == "==");
  const auto ordering = order(a, b);
  if (!ordering) return std::nullopt;
  if (*ordering == 0) return symbol.ends_with('=');
  return (*ordering < 0) == symbol.starts_with('<');
}

maybe compute(const execution& run, char symbol, const value& left, const value& right) {
  const auto [a, b] = coerce_pair(left, right);
  if (symbol == '+' && a.is_text() && b.is_text()) {
    run.check_size(a.weight() + b.weight());
    return std::string{a.text()}.append(b.text());
  }
  if (!a.is_number() || !b.is_number()) return std::nullopt;
  static constexpr std::array operations{add, subtract, multiply, divide, remainder};
  const auto answer = operations.at(std::string_view{"+-*/%"}.find(symbol))(a, b);
  return answer ? maybe{*answer} : std::nullopt;
}

/// Keeps the latest pattern compiled, since it is nearly always a literal.
class pattern_matcher {
 public:
  maybe matches(execution& run, const value& text, const value& pattern) {
    constexpr std::size_t steps_to_compile = 1000;
    std::unique_lock held{lock_};
    if (!regex_ || regex_->pattern() != pattern.text()) {
      run.spend(steps_to_compile);
      regex_ = std::make_shared<RE2>(piece_of(pattern.text()), RE2::Quiet);
    }
    const auto regex = regex_;
    held.unlock();
    if (!regex->ok() || !pattern.is_text()) return std::nullopt;
    return partial_match(to_text(text), *regex);
  }

 private:
  std::mutex lock_;
  std::shared_ptr<const RE2> regex_;
};

template <class Operation>
term with_both(term left, term right, const Operation& operation) {
  return [left = std::move(left), right = std::move(right),
          operation](const eval_context& at) -> maybe {
    const auto a = left(at);
    const auto b = a ? right(at) : std::nullopt;
    if (!a || !b) return std::nullopt;
    at.run.spend(1 + ((a->weight() + b->weight()) / 32));
    return operation(at.run, *a, *b);
  };
}

}  // namespace

selector select_keys(std::vector<term> keys) {
  const bool many = keys.size() > 1;
  return {[keys = std::move(keys)](const eval_context& at, value::array& into) {
            at.run.spend(keys.size());
            for (const auto& key : keys) {
              const auto name = key(at);
              if (const auto* child = name ? child_at(at.current, *name) : nullptr)
                into.push_back(*child);
            }
          },
          many};
}

selector select_all() {
  return {[](const eval_context& at, value::array& into) {
    at.run.spend_on(at.current);
    for_each_child(at.current, [&](const value& child) { into.push_back(child); });
  }};
}

selector select_descendants() {
  return {[](const eval_context& at, value::array& into) {
    add_descendants(at.run, at.current, into);
  }};
}

selector select_if(term test) {
  return {[test = std::move(test)](const eval_context& at, value::array& into) {
    for_each_child(at.current, [&](const value& child) {
      at.run.spend(1);
      if (holds(test({at.run, at.root, child}))) into.push_back(child);
    });
  }};
}

selector select_slice(term start, term end, term step) {
  return {[start = std::move(start), end = std::move(end), step = std::move(step)](
              const eval_context& at, value::array& into) {
    const auto size = std::ssize(at.current.items());
    const auto bound = [&](const term& given, std::int64_t otherwise) {
      const auto index = given ? as_index(given(at)).value_or(otherwise) : otherwise;
      return std::clamp<std::int64_t>(index < 0 ? index + size : index, 0, size);
    };
    const auto [first, last] = std::pair{bound(start, 0), bound(end, size)};
    auto stride = std::clamp<std::int64_t>(step ? as_index(step(at)).value_or(1) : 1, -size, size);
    if (stride == 0) stride = 1;
    at.run.spend_on(at.current);
    for (auto index = stride > 0 ? first : last - 1; index >= first && index < last;
         index += stride) {
      into.push_back(at.current.items()[static_cast<std::size_t>(index)]);
    }
  }};
}

term make_path(bool from_root, std::vector<selector> steps) {
  const bool many = std::ranges::any_of(steps, &selector::many);
  return [from_root, many, steps = std::move(steps)](const eval_context& at) -> maybe {
    value::array found(1, from_root ? at.root : at.current);
    for (const auto& step : steps) {
      value::array next;
      for (const auto& one : found) {
        step.select({at.run, at.root, one}, next);
        at.run.check_size(next.size(), sizeof(value));
      }
      found = std::move(next);
    }
    if (!many) return found.empty() ? std::nullopt : maybe{found.front()};
    value all = std::move(found);
    at.run.check_limits(all);
    return all;
  };
}

term make_literal(value constant) {
  return [constant = std::move(constant)](const eval_context&) -> maybe { return constant; };
}

term make_list(std::vector<term> items) {
  return [items = std::move(items)](const eval_context& at) -> maybe {
    at.run.spend(items.size());
    array_builder all{at.run, items.size()};
    for (const auto& item : items) {
      auto next = item(at);
      if (!next) return std::nullopt;
      at.run.check_depth(next->depth() + 1);
      all.add(std::move(*next));
    }
    return all.finish();
  };
}

term make_negation(term operand) {
  return [operand = std::move(operand)](const eval_context& at) -> maybe {
    return !holds(operand(at));
  };
}

term make_conditional(term test, term chosen, term otherwise) {
  return [test = std::move(test), chosen = std::move(chosen),
          otherwise = std::move(otherwise)](const eval_context& at) {
    at.run.spend(1);
    return holds(test(at)) ? chosen(at) : otherwise(at);
  };
}

term make_binary(std::string_view symbol, term left, term right) {
  if (symbol == "&&")
    return make_conditional(std::move(left), make_negation(make_negation(std::move(right))),
                            make_literal(false));
  if (symbol == "||")
    return make_conditional(std::move(left), make_literal(true),
                            make_negation(make_negation(std::move(right))));
  if (symbol == "??") {
    return [left = std::move(left), right = std::move(right)](const eval_context& at) {
      at.run.spend(1);
      auto first = left(at);
      return holds(first) ? first : right(at);
    };
  }
  if (symbol.ends_with('~')) {
    return with_both(std::move(left), std::move(right),
                     [wanted = symbol == "=~", matcher = std::make_shared<pattern_matcher>()](
                         execution& run, const value& a, const value& b) -> maybe {
                       const auto found = matcher->matches(run, a, b);
                       return found ? maybe{found->as_bool() == wanted} : std::nullopt;
                     });
  }
  return with_both(std::move(left), std::move(right),
                   [symbol](execution& run, const value& a, const value& b) -> maybe {
                     if (symbol == "in") return std::ranges::find(b.items(), a) != b.items().end();
                     if (symbol.find_first_of("<=>") != std::string_view::npos)
                       return compare(run, symbol, a, b);
                     return compute(run, symbol.front(), a, b);
                   });
}

}  // namespace eddy::bloblang::json_path
