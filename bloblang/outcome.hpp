#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/error.hpp"
#include "core/value/value.hpp"

namespace eddy::bloblang {

/// The result of a query: a value, `deleted()`, nothing, or a failure.
class outcome {
 public:
  enum class state : std::uint8_t { present, deleted, nothing, failed };

  template <std::convertible_to<value> Content>
  outcome(Content&& content) : content_(std::forward<Content>(content)) {}
  outcome(value content, state condition) : content_{std::move(content)}, state_{condition} {}
  outcome(error cause);

  static outcome deleted() { return {{}, state::deleted}; }
  /// The result of an `if` without an `else`. Assigning it has no effect.
  static outcome nothing() { return {{}, state::nothing}; }

  state condition() const { return state_; }
  bool present() const { return state_ == state::present; }
  bool is_deleted() const { return state_ == state::deleted; }
  bool is_nothing() const { return state_ == state::nothing; }
  bool failed() const { return state_ == state::failed; }

  /// Null unless present.
  const value& operator*() const& { return content_; }
  value&& operator*() && { return std::move(content_); }
  const value* operator->() const { return &content_; }

  bool is_true() const { return content_.is_bool() && content_.as_bool(); }

  // These require a failure.
  const error& cause() const { return failure_->cause; }
  /// Adds the line number to the error's text, unless an inner statement already has.
  outcome at_line(std::size_t line) const;

 private:
  struct failure {
    error cause;
    bool has_line = false;
  };

  value content_;
  std::shared_ptr<const failure> failure_;
  state state_ = state::present;
};

/// A value or a reason for failure, from a helper that does not know its place in the mapping. The
/// reason must quote no data.
template <class T>
using fallible = tl::expected<T, std::string>;

inline tl::unexpected<std::string> refusal(std::string reason) {
  return tl::unexpected<std::string>{std::move(reason)};
}

/// Returns a processing error. `summary` is logged, so it must quote nothing from the message.
inline error mapping_error(std::string summary) { return {fault::processing, std::move(summary)}; }

/// Returns the error "expected `wanted` value, got number from `source`".
error type_error(std::string_view wanted, const outcome& got, std::string_view source);

/// Returns the name that Bloblang's `type()` method gives.
std::string_view type_name(const outcome& of);

}  // namespace eddy::bloblang
