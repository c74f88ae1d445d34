#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bloblang/builtin.hpp"
#include "bloblang/execution.hpp"
#include "bloblang/operand_source.hpp"
#include "bloblang/operators.hpp"

namespace eddy::bloblang {

/// An argument's value, once it has been checked against its parameter.
struct argument {
  outcome content = outcome::nothing();
  prepared_ptr prepared;
};

/// One compiled call of a builtin.
struct call_site {
  struct slot {
    const parameter* declared = nullptr;
    /// Null if the argument is left out, or if its value is already in `constant`.
    expression_ptr query;
    argument constant;

    bool evaluated_at_each_call() const {
      return query && !includes(declared->accepts, type::lazy | type::query);
    }
  };

  const builtin* callee = nullptr;
  /// For a function, this has no query, only the description for error messages.
  operand target;
  bool target_is_body = false;
  /// In the order of the parameters.
  std::vector<slot> slots;
  std::shared_ptr<void> state;
  /// The folder of the imported file that contains the call.
  std::string folder;
  operand_source source = operand_source::message;
};

/// Checks `given` against its parameter, converts it and prepares it.
fallible<argument> make_argument(const builtin& callee, const parameter& declared, outcome given,
                                 execution* run = nullptr);

/// Builds the expression for a call. Fails if the arguments are all constant and the builtin's
/// checker rejects them.
fallible<expression_ptr> make_call(call_site site);

/// One call in progress, as a builtin's implementation sees it. The target and the arguments
/// already have their declared types. Arguments are indexed in the order of the parameters.
class call {
 public:
  call(const call_site& site, const scope* where) : site_{site}, where_{where} {}

  /// Evaluates the target and the arguments, and runs the implementation.
  outcome invoke();

  execution& run() const { return where_->run; }

  const value& target() const { return *target_; }
  /// Returns the target as an outcome, in which `deleted()` and nothing differ from null.
  const outcome& target_outcome() const { return target_; }
  /// Moves the target out, so that it can be changed without a copy if nothing else holds it.
  value take_target() { return *std::move(target_); }
  /// Evaluates a lazy target.
  outcome evaluate_target() const { return site_.target.query->evaluate(*where_); }
  /// Whether the target is `content()`.
  bool target_is_body() const { return site_.target_is_body; }

  /// The folder of the file that contains this call, or empty for the working directory.
  const std::string& folder() const { return site_.folder; }

  /// Who can have supplied the operand. Set only for a builtin with `trait::asks_source`.
  operand_source source() const { return site_.source; }

  std::string_view text() const { return target_->text(); }
  std::span<const value> items() const { return target_->items(); }
  std::span<const value::member> members() const { return target_->members(); }

  std::size_t argument_count() const { return site_.slots.size(); }
  bool given(std::size_t index) const {
    return site_.slots[index].query || !outcome_of(index).is_nothing();
  }
  const outcome& outcome_of(std::size_t index) const { return at(index).content; }
  const value& operator[](std::size_t index) const { return *outcome_of(index); }
  std::string_view text(std::size_t index) const { return outcome_of(index)->text(); }
  std::int64_t integer(std::size_t index) const { return outcome_of(index)->as_integer(); }
  bool boolean(std::size_t index) const { return outcome_of(index).is_true(); }
  template <class Prepared>
  const Prepared& prepared(std::size_t index) const {
    return *static_cast<const Prepared*>(at(index).prepared.get());
  }

  /// Evaluates a lazy argument.
  outcome evaluate(std::size_t index) const { return site_.slots[index].query->evaluate(*where_); }
  /// Evaluates a query argument on `context`.
  outcome evaluate_on(std::size_t index, const value& context,
                      outcome::state condition = outcome::state::present) const {
    run().spend(1);
    return site_.slots[index].query->evaluate(where_->with(context, condition));
  }
  /// Like `evaluate_on`, but fails unless the result is a bool.
  outcome test(std::size_t index, const value& context) const;

  template <class State>
  State& state() const {
    return *static_cast<State*>(site_.state.get());
  }

  /// Returns `text` as bytes if the target is bytes, and otherwise as a string.
  value like_target(std::string_view text) const {
    return target_->is_bytes() ? value::bytes(text) : value{text};
  }

  /// Returns an error that names the target. `reason` is logged, so it must quote no data.
  error fail(std::string_view reason) const;
  /// Also quotes `culprit`, in the part of the error that is not logged.
  error fail(std::string_view reason, const value& culprit) const;
  /// Returns an error for a value of the wrong type, in the target or from a query.
  error fail_type(type wanted, const outcome& got) const;
  outcome unwrap(fallible<value> answer) const {
    return answer ? outcome{std::move(*answer)} : fail(answer.error());
  }

 private:
  const argument& at(std::size_t index) const {
    const auto& slot = site_.slots[index];
    return slot.evaluated_at_each_call() ? evaluated_[index] : slot.constant;
  }

  outcome evaluate_arguments();

  const call_site& site_;
  const scope* where_;
  outcome target_ = outcome::nothing();
  std::vector<argument> evaluated_;
};

/// Builds an array, and stops the run as soon as the array exceeds `limits.max_value_bytes`.
class array_builder {
 public:
  explicit array_builder(const execution& run, std::size_t expected = 0) : run_{run} {
    items_.reserve(expected);
  }

  void add(value item) {
    run_.check_size(weight_ += item.weight());
    items_.push_back(std::move(item));
  }

  value finish() { return std::move(items_); }

 private:
  const execution& run_;
  value::array items_;
  std::size_t weight_ = 0;
};

}  // namespace eddy::bloblang
