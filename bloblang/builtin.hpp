#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bloblang/outcome.hpp"

namespace eddy::bloblang {

class call;
class execution;

/// What a method's target or a parameter accepts. The values up to `object` combine with `|`.
enum class type : std::uint16_t {
  none = 0,           ///< The target of a function.
  boolean = 1U << 0,  ///< A number counts as true unless it is zero.
  integer = 1U << 1,  ///< A number, which loses its fraction.
  number = 1U << 2,
  text = 1U << 3,  ///< A string or bytes. A timestamp is taken as its RFC 3339 string.
  array = 1U << 4,
  object = 1U << 5,
  any = 1U << 6,        ///< Also `deleted()` and nothing.
  lazy = 1U << 7,       ///< Evaluated only if, and as often as, the implementation asks.
  query = 1U << 8,      ///< Like `lazy`, but evaluated on a value that the builtin supplies.
  timestamp = 1U << 9,  ///< Converted from an RFC 3339 string, or from seconds since 1970.
};

constexpr type operator|(type a, type b) {
  return static_cast<type>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

constexpr bool includes(type set, type one) {
  return (static_cast<unsigned>(set) & static_cast<unsigned>(one)) != 0;
}

/// Formats a set of types, as in "string or array".
std::string describe(type set);

/// An argument converted ahead of its use, such as a compiled regular expression.
using prepared_ptr = std::shared_ptr<const void>;
/// Converts an argument. It runs at compile time for a constant, and otherwise at each call.
using preparer = fallible<prepared_ptr> (*)(const value& argument);

/// A helper for preparers. Returns the option with that name, or fails with a list of the names.
template <class Options>
fallible<typename Options::value_type> choose(const Options& options, const value& name) {
  std::string names;
  for (const auto& option : options) {
    if (option.name == name.text()) return option;
    names.append(names.empty() ? "" : ", ").append(option.name);
  }
  return refusal("expected one of " + names);
}

struct parameter {
  std::string_view name;
  type accepts = type::any;
  /// The default value. An argument may be left out if it has a default or is `optional`.
  std::optional<value> fallback;
  bool optional = false;
  /// Takes all the remaining arguments, even none.
  bool variadic = false;
  preparer prepare = nullptr;
  /// Replaces `prepare` for an argument that is not constant, and charges the run for the work.
  fallible<prepared_ptr> (*prepare_in_run)(const value& argument, execution& run) = nullptr;
};

/// Properties of a builtin that the compiler and the interpreter act on.
enum class trait : std::uint16_t {
  /// May return different results for the same arguments, so it never runs at compile time.
  impure = 1U << 0,
  reads_body = 1U << 1,
  /// Is not charged for the size of its target and result, because it takes constant time or spends
  /// steps itself. Its result must be no larger than its inputs.
  constant_time = 1U << 2,
  /// Left out of suggestions and the reference. For old names, and for builtins behind syntax.
  unlisted = 1U << 3,
  /// All its calls in a mapping share one state. Otherwise each call site has its own.
  shares_state = 1U << 4,
  /// Returns all the metadata when called without an argument.
  lists_metadata = 1U << 5,
  /// Picks keys from its target by name, so the target's metadata may include credentials.
  picks_keys = 1U << 6,
  /// Reads the error that a failed processor left on the message.
  reads_error = 1U << 7,
  /// Its argument names a metadata key, or a part of the request that becomes one.
  reads_key = 1U << 8,
  /// Runs once at load if its arguments are constant, unless `no_cache` is true.
  reads_file = 1U << 9,
  /// Impure, but reads nothing that must be kept from callers, so a dynamic mapping may call it.
  self_contained = 1U << 10,
  /// Needs the `operand_source` of its target, or of its first argument if it is a function.
  asks_source = 1U << 11,
  /// Depends only on its operands, and on the message that `from` or `from_all` picks.
  reads_viewed = 1U << 12,
  /// Depends on the other messages of the batch.
  reads_batch = 1U << 13,
};

/// Declares a function or a method. The checking of calls, the suggestions and the reference page
/// all come from this declaration.
struct builtin {
  using implementation = outcome (*)(call&);
  /// Rejects an invalid combination of arguments. Runs at compile time if all are constant.
  using checker = fallible<void> (*)(const call&);

  std::string_view name;
  std::string_view topic;
  std::string_view summary;
  type target = type::none;
  std::vector<parameter> parameters;
  implementation run = nullptr;
  checker check = nullptr;
  std::shared_ptr<void> (*make_state)() = nullptr;
  unsigned traits = 0;
  std::string_view alias_of;

  bool is_method() const { return target != type::none; }
  bool has(trait wanted) const { return (traits & static_cast<unsigned>(wanted)) != 0; }

  /// Whether every argument is evaluated on the target or on parts of it.
  bool takes_only_queries() const {
    return std::ranges::all_of(parameters,
                               [](const parameter& one) { return one.accepts == type::query; });
  }

  builtin& takes(parameter next) {
    parameters.push_back(std::move(next));
    return *this;
  }
  builtin& takes(std::string_view parameter_name, type accepts) {
    return takes({parameter_name, accepts});
  }
  template <class... Traits>
  builtin& is(Traits... added) {
    ((traits |= static_cast<unsigned>(added)), ...);
    return *this;
  }
  /// Gives the builtin a `State` that lives as long as the mapping. Threads use it concurrently.
  template <class State>
  builtin& with_state() {
    make_state = []() -> std::shared_ptr<void> { return std::make_shared<State>(); };
    return is(trait::impure);
  }
  builtin& checks(checker arguments) {
    check = arguments;
    return *this;
  }
  void runs(implementation body) { run = body; }
};

}  // namespace eddy::bloblang
