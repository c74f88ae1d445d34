#include <algorithm>

#include <fmt/format.h>

#include "bloblang/batch_memo.hpp"
#include "bloblang/batch_wide.hpp"
#include "bloblang/fold_rewrite.hpp"
#include "bloblang/library.hpp"
#include "bloblang/query_compiler.hpp"
#include "bloblang/syntax_error.hpp"
#include "core/base/spelling.hpp"

namespace eddy::bloblang {
namespace {

using syntax::form;
using syntax::node;

/// A parameter, and the argument that the call passes for it, or null.
struct bound_argument {
  const parameter* declared;
  const node* given;
};

[[noreturn]] void refuse_label(const builtin& callee, const node& given) {
  std::vector<std::string_view> names;
  for (const auto& declared : callee.parameters) {
    if (!declared.variadic) names.push_back(declared.name);
  }
  auto message = fmt::format("{} has no parameter `{}`", callee.name, given.label);
  if (const auto meant = nearest(given.label, names)) {
    message += fmt::format("; did you mean `{}`?", *meant);
  }
  throw syntax_error{given.offset, std::move(message)};
}

std::vector<bound_argument> bind_arguments(const builtin& callee, std::span<const node> arguments) {
  std::vector<bound_argument> pairs;
  for (const auto& declared : callee.parameters) {
    if (!declared.variadic) pairs.push_back({&declared, nullptr});
  }
  const bool variadic = pairs.size() < callee.parameters.size();

  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const auto& given = arguments[index];
    if (given.label.empty() != arguments.front().label.empty()) {
      throw syntax_error{given.offset, "name all the arguments of a call, or none"};
    }
    if (!given.label.empty()) {
      const auto named = std::ranges::find(
          pairs, given.label, [](const bound_argument& pair) { return pair.declared->name; });
      if (named == pairs.end()) refuse_label(callee, given);
      if (std::exchange(named->given, &given) != nullptr) {
        throw syntax_error{given.offset, fmt::format("`{}` is given twice", given.label)};
      }
    } else if (index < pairs.size()) {
      pairs[index].given = &given;
    } else if (variadic) {
      pairs.push_back({&callee.parameters.back(), &given});
    } else {
      throw syntax_error{given.offset, fmt::format("too many arguments for {}, which takes {}",
                                                   callee.name, pairs.size())};
    }
  }
  return pairs;
}

bool is_body(const node& query) {
  return query.is(form::function, "content") || query.is(form::function, syntax::text_function) ||
         query.is(form::method, syntax::text_function) ||
         (query.is(form::method, "string") && is_body(query.children.front()));
}

std::vector<std::string> literal_texts(std::span<const node> arguments) {
  std::vector<std::string> texts;
  for (const auto& given : arguments) {
    if (!given.literal.text().empty()) texts.emplace_back(given.literal.text());
  }
  return texts;
}

bool has_constant_operands(const call_site& site) {
  return (!site.target.query || site.target.query->constant() != nullptr) &&
         std::ranges::none_of(site.slots, [](const auto& slot) { return slot.query != nullptr; });
}

/// This lists what is allowed, so that a builtin of a new topic is not.
bool stays_in_sandbox(const builtin& callee) {
  return callee.has(trait::reads_viewed) || callee.topic == "Message" ||
         callee.topic == "Control and errors" || callee.topic == "Sequences and IDs";
}

expression_ptr read_now(const expression& reading, const node& invocation) {
  const message blank;
  auto contents = execution{{&blank, 1}, 0}.evaluate(reading);
  if (!contents.failed()) return make_constant(std::move(contents));
  throw syntax_error{invocation.offset, contents.cause().reason()};
}

}  // namespace

expression_ptr query_compiler::compile_call(const node& invocation) {
  if (const auto linear = rewrite_fold(invocation)) return compile_call(*linear);

  // `var("name")` is Bento's other way to write `$name`.
  if (invocation.is(form::function, "var") && literal_texts(invocation.children).size() == 1) {
    return compile({form::variable, invocation.offset, literal_texts(invocation.children).front()});
  }

  const auto* callee = &find_callee(invocation);
  const bool method = callee->is_method();
  const auto arguments = std::span{invocation.children}.subspan(method ? 1 : 0);
  call_site site{.callee = callee,
                 .target = {.description = "function " + invocation.text},
                 .folder = shared_.folder};
  if (method) {
    const auto& target = invocation.children.front();
    site.target = {callee->has(trait::picks_keys)
                       ? compile_picked_from(target, literal_texts(arguments))
                       : compile(target),
                   describe(target)};
    site.target_is_body = is_body(target);
  }
  const auto pairs = bind_arguments(*callee, arguments);
  if (callee->has(trait::asks_source)) {
    const auto* subject = method ? &invocation.children.front() : pairs.front().given;
    if (subject != nullptr) site.source = source_of(*subject);
  }
  const bool target_from_config = method && !pairs.empty() && callee->takes_only_queries() &&
                                  !callee->has(trait::impure) &&
                                  is_config({invocation.children.data(), 1});
  for (const auto& [declared, given] : pairs) {
    if (given == nullptr && !declared->fallback && !declared->optional) {
      throw syntax_error{invocation.offset,
                         fmt::format("{} needs the argument `{}`", callee->name, declared->name)};
    }
    site.slots.push_back(compile_argument(*callee, *declared, given, target_from_config));
  }

  record_call(*callee, arguments);
  if (callee->make_state != nullptr) site.state = callee->make_state();
  if (callee->has(trait::shares_state)) {
    site.state = shared_.shared_states.try_emplace(callee, site.state).first->second;
  }

  const bool constant = has_constant_operands(site);
  const bool reads_once =
      callee->has(trait::reads_file) && std::ranges::none_of(site.slots, [](const auto& slot) {
        return slot.constant.content.is_true();
      });
  auto built = make_call(std::move(site));
  if (!built) throw syntax_error{invocation.offset, built.error()};
  if (constant && reads_once) return read_now(**built, invocation);
  if (constant && !callee->has(trait::impure)) return folded(std::move(*built));
  return once_a_batch(std::move(*built), invocation);
}

expression_ptr query_compiler::once_a_batch(expression_ptr call, const node& invocation) {
  if (!shared_.reads_all_messages || !shared_.trusted) return call;
  const auto wide = as_batch_wide(
      invocation, [this](const std::string& name) { return find_binding(name).has_value(); });
  // A variable may hold what `from_all` gave.
  if (!wide || (!wide->reads_all_messages && wide->variables.empty())) return call;
  std::vector<std::size_t> slots;
  for (const auto& name : wide->variables) {
    if (std::ranges::find(variables_, name) == variables_.end()) return call;
    slots.push_back(declare_variable(name));
  }
  return batch_memo::remembering(std::move(call), std::move(slots));
}

const builtin& query_compiler::find_callee(const node& invocation) const {
  const bool method = invocation.shape == form::method;
  const auto* callee = library::standard().find(invocation.text, method);
  if (callee == nullptr) {
    throw syntax_error{invocation.offset,
                       library::standard().explain_missing(invocation.text, method)};
  }
  const bool reaches_out = method
                               ? callee->name == "bloblang"
                               : callee->has(trait::impure) && !callee->has(trait::self_contained);
  if (reaches_out && shared_.sandboxed) {
    if (stays_in_sandbox(*callee)) return *callee;
    throw syntax_error{
        invocation.offset,
        fmt::format("`{}` reads from the server, and cannot be used here", callee->name)};
  }
  if (reaches_out && !shared_.trusted) {
    throw syntax_error{invocation.offset,
                       fmt::format("a dynamic mapping cannot use `{}`", callee->name)};
  }
  return *callee;
}

void query_compiler::record_call(const builtin& callee, std::span<const node> arguments) {
  if (callee.has(trait::reads_body)) shared_.reads_body = true;
  if (callee.has(trait::reads_error)) shared_.reads_error = true;
  if (callee.has(trait::reads_batch)) shared_.keys.reads_batch = true;
  if (callee.make_state != nullptr) shared_.has_state = true;
  if (callee.has(trait::reads_key)) {
    std::ranges::move(literal_texts(arguments), std::back_inserter(shared_.keys.read));
  }
  if (callee.name == "path_param") {
    std::ranges::move(literal_texts(arguments), std::back_inserter(shared_.keys.path_params));
  }
  if (callee.name == "from_all") shared_.reads_all_messages = true;
  if (callee.name == "cookie") shared_.keys.read.emplace_back("Cookie");
  if (callee.name == "apply" && arguments.front().shape == form::literal) {
    shared_.applied_maps.emplace_back(arguments.front().literal.text(), arguments.front().offset);
  }
}

expression_ptr query_compiler::compile_picked_from(const node& target,
                                                   std::span<const std::string> picked) {
  auto compiled = compile(target);
  if (target.shape != form::function || !target.children.empty() ||
      !library::standard().find(target.text, false)->has(trait::lists_metadata)) {
    return compiled;
  }
  std::ranges::copy(picked, std::back_inserter(shared_.keys.read));
  return make_expression([all_metadata = std::move(compiled)](const scope& where) {
    const scoped_change revealing{where.run.reveals_credentials, true};
    return all_metadata->evaluate(where);
  });
}

call_site::slot query_compiler::compile_argument(const builtin& callee, const parameter& declared,
                                                 const node* given, bool target_from_config) {
  call_site::slot slot{&declared};
  if (given != nullptr) {
    slot.query = declared.accepts == type::query
                     ? compile_in_new_context(*given, target_from_config)
                     : compile(*given);
  } else if (declared.fallback) {
    slot.query = make_constant(*declared.fallback);
  }
  if (!slot.evaluated_at_each_call() || slot.query->constant() == nullptr) return slot;

  auto checked = make_argument(callee, declared, *slot.query->constant());
  if (!checked) throw syntax_error{given != nullptr ? given->offset : 0, checked.error()};
  return {&declared, nullptr, std::move(*checked)};
}

}  // namespace eddy::bloblang
