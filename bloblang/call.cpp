#include "bloblang/call.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "bloblang/arithmetic.hpp"
#include "bloblang/quoting.hpp"
#include "bloblang/time/timestamp.hpp"

namespace eddy::bloblang {
namespace {

bool accepts(type set, const value& content) {
  if (includes(set, type::any)) return true;
  if (content.is_text() || content.type() == value::kind::timestamp) {
    return includes(set, type::text | type::timestamp);
  }
  if (content.is_array()) return includes(set, type::array);
  if (content.is_object()) return includes(set, type::object);
  if (content.is_number())
    return includes(set, type::number | type::integer | type::boolean | type::timestamp);
  return content.is_bool() && includes(set, type::boolean);
}

/// Whether a value that `set` accepts must become a timestamp, or stop being one.
bool needs_conversion(type set, const value& content) {
  return content.type() == value::kind::timestamp ? includes(set, type::text)
                                                  : set == type::timestamp;
}

fallible<value> converted(const value& content) {
  if (content.type() == value::kind::timestamp) return to_text(content);
  return to_timestamp(content);
}

}  // namespace

std::string describe(type set) {
  static constexpr std::array<std::pair<type, std::string_view>, 9> names = {{
      {type::boolean, "bool"},
      {type::integer, "integer"},
      {type::number, "number"},
      {type::text, "string"},
      {type::timestamp, "timestamp"},
      {type::array, "array"},
      {type::object, "object"},
      {type::any | type::lazy, "any"},
      {type::query, "query"},
  }};
  std::string description;
  for (const auto& [one, name] : names) {
    if (!includes(set, one)) continue;
    if (!description.empty()) description += " or ";
    description += name;
  }
  return description;
}

fallible<argument> make_argument(const builtin& callee, const parameter& declared, outcome given,
                                 execution* run) {
  const auto refuse = [&](std::string_view reason) {
    return refusal(fmt::format("argument `{}` of {}: {}", declared.name, callee.name, reason));
  };
  if (!accepts(declared.accepts, *given)) {
    return refuse(
        fmt::format("expected {} value, got {}", describe(declared.accepts), type_name(given)));
  }
  if (needs_conversion(declared.accepts, *given)) {
    auto other = converted(*given);
    if (!other) return refuse(other.error());
    given = std::move(*other);
  }
  if (declared.accepts == type::boolean) given = *truth_of(*given);
  if (declared.accepts == type::integer) {
    const auto integer = truncated(*given);
    if (!integer) return refuse("it does not fit in a 64-bit integer");
    given = *integer;
  }
  if (declared.prepare == nullptr) return argument{std::move(given)};
  auto prepared = run != nullptr && declared.prepare_in_run != nullptr
                      ? declared.prepare_in_run(*given, *run)
                      : declared.prepare(*given);
  if (!prepared) return refuse(prepared.error());
  return argument{std::move(given), std::move(*prepared)};
}

fallible<expression_ptr> make_call(call_site site) {
  if (site.callee->check != nullptr &&
      std::ranges::none_of(site.slots, &call_site::slot::evaluated_at_each_call)) {
    if (const auto checked = site.callee->check({site, nullptr}); !checked) {
      return refusal(fmt::format("{}: {}", site.callee->name, checked.error()));
    }
  }
  return make_expression(
      [site = std::move(site)](const scope& where) { return call{site, &where}.invoke(); });
}

outcome call::invoke() {
  const auto& callee = *site_.callee;
  if (callee.is_method() && callee.target != type::lazy) {
    target_ = evaluate_target();
    if (target_.failed()) return std::move(target_);
    if (!accepts(callee.target, *target_)) {
      return type_error(describe(callee.target), target_, site_.target.description);
    }
    if (needs_conversion(callee.target, *target_)) {
      run().spend_on(*target_);
      auto other = converted(*target_);
      if (!other) return fail(other.error(), *target_);
      target_ = std::move(*other);
    }
  }
  if (auto done = evaluate_arguments(); done.failed()) return done;

  run().spend(1);
  if (callee.has(trait::constant_time)) return callee.run(*this);
  run().spend_on(*target_);
  auto answer = callee.run(*this);
  run().spend_on(*answer);
  run().check_limits(*answer);
  return answer;
}

outcome call::evaluate_arguments() {
  const auto& callee = *site_.callee;
  for (std::size_t index = 0; index < site_.slots.size(); ++index) {
    const auto& slot = site_.slots[index];
    if (!slot.evaluated_at_each_call()) continue;
    auto given = evaluate(index);
    if (given.failed()) return given;
    if (given->is_text()) run().spend_on(*given);
    auto checked = make_argument(callee, *slot.declared, std::move(given), &run());
    if (!checked) return mapping_error(std::move(checked.error()));
    evaluated_.resize(site_.slots.size());
    evaluated_[index] = std::move(*checked);
  }
  if (callee.check != nullptr && !evaluated_.empty()) {
    if (const auto checked = callee.check(*this); !checked) {
      return mapping_error(fmt::format("{}: {}", callee.name, checked.error()));
    }
  }
  return outcome::nothing();
}

outcome call::test(std::size_t index, const value& context) const {
  auto answer = evaluate_on(index, context);
  if (answer.failed() || answer->is_bool()) return answer;
  return type_error("bool", answer, fmt::format("the query of {}", site_.callee->name));
}

error call::fail(std::string_view reason) const {
  return mapping_error(fmt::format("{}: {}", site_.target.description, reason));
}

error call::fail(std::string_view reason, const value& culprit) const {
  constexpr std::size_t longest_quote = 100;
  const auto text = to_text(culprit);
  auto failure = fail(reason);
  failure.sensitive = fmt::format("{}: {}{}", failure.summary, quote(text.substr(0, longest_quote)),
                                  text.size() > longest_quote ? "..." : "");
  return failure;
}

error call::fail_type(type wanted, const outcome& got) const {
  return fail(fmt::format("{} expected {} value, got {}", site_.callee->name, describe(wanted),
                          type_name(got)));
}

}  // namespace eddy::bloblang
