#include "bloblang/query_compiler.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "bloblang/syntax_error.hpp"

namespace eddy::bloblang {
namespace {

using syntax::form;
using syntax::node;

outcome read(const value& start, outcome::state condition, const path& keys) {
  return keys.empty() ? outcome{start, condition} : get_at(start, keys);
}

bool is_constant(const expression_ptr& query) { return query->constant() != nullptr; }

/// Whether a `match` case is a constant to compare with the subject. Any other case is a condition.
bool is_literal(const node& query) {
  if (query.shape == form::literal) return true;
  const bool computes = query.shape == form::operation && query.text != "&&" && query.text != "||";
  return (computes || query.shape == form::array || query.shape == form::object) &&
         std::ranges::all_of(query.children, is_literal);
}

struct choice {
  /// Has a null query for the `_` case, which always matches.
  operand condition;
  expression_ptr result;
};

outcome first_match(const std::vector<choice>& cases, const scope& where) {
  for (const auto& [condition, result] : cases) {
    auto matched = condition.query ? condition.query->evaluate(where) : true;
    if (matched.failed()) return matched;
    if (matched.is_true()) return result->evaluate(where);
  }
  return outcome::nothing();
}

}  // namespace

query_compiler::query_compiler(compilation& shared, subject outermost)
    : shared_{shared}, bindings_{{.is_body = outermost == subject::body}} {}

expression_ptr query_compiler::compile(const node& query) {
  switch (query.shape) {
    case form::literal:
      return make_constant(query.literal);
    case form::name:
    case form::variable:
    case form::field:
      return compile_reference(query);
    case form::array:
      return compile_array(query);
    case form::object:
      return compile_object(query);
    case form::function:
    case form::method:
      return compile_call(query);
    case form::operation:
      return compile_operation(query);
    case form::lambda:
      return compile_lambda(query);
    case form::conditional:
      return compile_conditional(query);
    case form::match:
      return compile_match(query);
    case form::blank:
      break;
  }
  return make_constant(outcome::nothing());
}

operand query_compiler::compile_operand(const node& query) {
  return {compile(query), describe(query)};
}

std::size_t query_compiler::declare_variable(const std::string& name) {
  const auto slot =
      static_cast<std::size_t>(std::ranges::find(variables_, name) - variables_.begin());
  if (slot == variables_.size()) variables_.push_back(name);
  return slot;
}

expression_ptr query_compiler::compile_in_new_context(const node& query, bool from_config) {
  bindings_.push_back({.from_config = from_config});
  auto compiled = compile(query);
  bindings_.pop_back();
  return compiled;
}

expression_ptr query_compiler::compile_reference(const node& query) {
  path keys;
  const node* start = &query;
  for (; start->shape == form::field; start = &start->children.front()) keys.push_back(start->text);
  std::ranges::reverse(keys);

  if (start->shape == form::name) return compile_name(*start, std::move(keys));
  if (start->shape == form::variable) return compile_variable(*start, std::move(keys));
  auto picked_from = compile_picked_from(*start, std::span{keys}.first(1));
  return make_expression(
      [target = std::move(picked_from), keys = std::move(keys)](const scope& where) {
        auto document = target->evaluate(where);
        return document.failed() ? document : get_at(*document, keys);
      });
}

expression_ptr query_compiler::compile_name(const node& name, path keys) {
  if (name.text == "root") {
    return make_expression([keys = std::move(keys)](const scope& where) {
      return read(*where.locals.root, where.locals.root.condition(), keys);
    });
  }
  if (const auto named = find_binding(name.text)) return read_binding(*named, std::move(keys));
  const auto context = find_binding(std::nullopt);
  if (!context) throw syntax_error{name.offset, "there is no `this` here: a lambda has renamed it"};
  if (name.text != "this") keys.insert(keys.begin(), name.text);
  return read_binding(*context, std::move(keys));
}

expression_ptr query_compiler::compile_variable(const node& variable, path keys) {
  const outcome undefined = mapping_error(fmt::format("variable '{}' undefined", variable.text));
  if (std::ranges::find(variables_, variable.text) == variables_.end()) {
    return make_expression([undefined](const scope&) -> const outcome& { return undefined; });
  }
  return make_expression([undefined, slot = declare_variable(variable.text),
                          keys = std::move(keys)](const scope& where) -> outcome {
    const auto& held = where.locals.variables[slot];
    return held.present() ? get_at(*held, keys) : undefined;
  });
}

std::optional<std::size_t> query_compiler::find_binding(
    const std::optional<std::string>& name) const {
  for (auto index = bindings_.size(); index-- > 0;) {
    if (bindings_[index].lambda_name == name) return index;
  }
  return std::nullopt;
}

expression_ptr query_compiler::read_binding(std::size_t index, path keys) {
  if (bindings_[index].is_body) {
    shared_.reads_body = true;
    return make_expression(
        [keys = std::move(keys), allow_non_json = allows_non_json_](const scope& where) -> outcome {
          const auto& document = where.run.document();
          if (document) return get_at(**document, keys);
          if (allow_non_json && document.error().kind == fault::invalid) return nullptr;
          return document.error();
        });
  }
  return make_expression(
      [keys = std::move(keys), links = bindings_.size() - 1 - index](const scope& where) {
        const scope* holder = &where;
        for (auto left = links; left > 0; --left) holder = holder->outer;
        return read(*holder->context, holder->context_state, keys);
      });
}

expression_ptr query_compiler::compile_lambda(const node& lambda) {
  if (lambda.text == "this" || lambda.text == "root") {
    throw syntax_error{lambda.offset, fmt::format("a lambda cannot be named `{}`", lambda.text)};
  }
  const auto context = find_binding(std::nullopt);
  if (!context) throw syntax_error{lambda.offset, "there is no value here for a lambda to name"};
  // `_` binds no name, so `_` in the body still refers to a field.
  bindings_[*context].lambda_name = lambda.text == "_" ? "" : lambda.text;
  auto body = compile(lambda.children.front());
  bindings_[*context].lambda_name.reset();
  return body;
}

expression_ptr query_compiler::compile_array(const node& array) {
  std::vector<expression_ptr> items;
  items.reserve(array.children.size());
  for (const auto& item : array.children) items.push_back(compile(item));
  const bool constant = std::ranges::all_of(items, is_constant);

  auto built = make_expression([items = std::move(items)](const scope& where) -> outcome {
    where.run.spend(items.size() / 4);
    array_builder all{where.run, items.size()};
    for (const auto& item : items) {
      auto next = item->evaluate(where);
      if (next.failed()) return next;
      where.run.check_depth(next->depth() + 1);
      if (next.present()) all.add(*std::move(next));
    }
    return all.finish();
  });
  return constant ? folded(std::move(built)) : std::move(built);
}

expression_ptr query_compiler::compile_object(const node& object) {
  std::vector<std::pair<operand, expression_ptr>> members;
  bool constant = true;
  for (auto key = object.children.begin(); key != object.children.end(); key += 2) {
    if (key->shape == form::literal && !key->literal.is_string()) {
      throw syntax_error{key->offset, "an object's key must be a string"};
    }
    const auto& [name, content] = members.emplace_back(compile_operand(key[0]), compile(key[1]));
    constant = constant && is_constant(name.query) && is_constant(content);
  }

  auto built = make_expression([members = std::move(members)](const scope& where) -> outcome {
    where.run.spend(members.size() / 4);
    value::object all;
    all.reserve(members.size());
    for (const auto& [key, content] : members) {
      auto name = key.query->evaluate(where);
      if (name.failed()) return name;
      if (!name->is_text()) return type_error("string", name, key.description + " as a key");
      auto next = content->evaluate(where);
      if (next.failed()) return next;
      if (name->is_bytes()) name = name->text();
      if (next.present()) all.emplace_back(*std::move(name), *std::move(next));
    }
    value finished = std::move(all);
    where.run.check_limits(finished);
    return finished;
  });
  return constant ? folded(std::move(built)) : std::move(built);
}

expression_ptr query_compiler::compile_operation(const node& operation) {
  auto left = compile_operand(operation.children[0]);
  auto right = compile_operand(operation.children[1]);
  const bool constant = is_constant(left.query) && is_constant(right.query);
  auto built = make_operation(operation.text, std::move(left), std::move(right));
  if (!constant) return built;
  const auto known = evaluate_constant(*built);
  if (!known) return built;
  if (known->failed() && is_literal(operation)) {
    throw syntax_error{operation.offset, known->cause().summary};
  }
  return known->failed() ? std::move(built) : make_constant(*known);
}

expression_ptr query_compiler::compile_conditional(const node& conditional) {
  const auto& parts = conditional.children;
  std::vector<choice> choices;
  for (std::size_t at = 0; at + 1 < parts.size(); at += 2) {
    choices.push_back({compile_operand(parts[at]), compile(parts[at + 1])});
  }
  auto otherwise = compile(parts.size() % 2 == 1 ? parts.back() : node{});

  return make_expression([choices = std::move(choices),
                          otherwise = std::move(otherwise)](const scope& where) -> outcome {
    for (const auto& [condition, result] : choices) {
      auto holds = condition.query->evaluate(where);
      if (holds.failed()) return holds;
      if (holds.is_true()) return result->evaluate(where);
      if (!holds.present() || !(holds->is_bool() || holds->is_null())) {
        return type_error("bool", holds, condition.description);
      }
    }
    return otherwise->evaluate(where);
  });
}

expression_ptr query_compiler::compile_match(const node& match) {
  const bool has_subject = match.children.front().shape != form::blank;
  auto subject = compile(match.children.front());
  const scoped_change allow_non_json{allows_non_json_, allows_non_json_ || !has_subject};

  if (has_subject) bindings_.push_back({.from_config = is_config({match.children.data(), 1})});
  std::vector<choice> cases;
  for (auto test = match.children.begin() + 1; test != match.children.end(); test += 2) {
    auto& next = cases.emplace_back();
    if (is_literal(*test)) {
      next.condition.query = make_operation(
          "==", compile_operand({form::name, test->offset, "this"}), compile_operand(*test));
    } else if (test->shape != form::blank) {
      next.condition = compile_operand(*test);
    }
    next.result = compile(test[1]);
  }
  if (!has_subject) {
    return make_expression(
        [cases = std::move(cases)](const scope& where) { return first_match(cases, where); });
  }
  bindings_.pop_back();
  return make_expression(
      [subject = std::move(subject), cases = std::move(cases)](const scope& where) {
        auto context = subject->evaluate(where);
        if (context.failed()) return context;
        return first_match(cases, where.with(*context, context.condition()));
      });
}

std::optional<outcome> query_compiler::evaluate_constant(const expression& query) const {
  // Compile-time work counts against no request's limits, so an untrusted source gets none.
  if (!shared_.trusted) return std::nullopt;
  // Anything larger is left to run time, where the pipeline's limits apply.
  static constexpr limits folding_limits{.max_mapping_steps = 10'000, .max_value_bytes = 64 << 10};
  const message blank;
  execution run{{&blank, 1}, 0, folding_limits};
  auto known = run.evaluate(query);
  return run.stopped() ? std::nullopt : std::optional{std::move(known)};
}

expression_ptr query_compiler::folded(expression_ptr query) const {
  const auto known = evaluate_constant(*query);
  return known && !known->failed() ? make_constant(*known) : std::move(query);
}

}  // namespace eddy::bloblang
