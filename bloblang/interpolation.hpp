#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bloblang/named_keys.hpp"
#include "bloblang/syntax_error.hpp"
#include "core/base/error.hpp"
#include "core/message/message.hpp"

namespace eddy::bloblang {

class expression;

/// Compiled text with `${! query }` in it. Copies share it, and any number of threads may evaluate
/// it at once. The default one is the empty string.
class interpolation {
 public:
  /// A run of literal text, or one query. Two literal parts are never adjacent.
  class part {
   public:
    /// Nothing for a query.
    std::optional<std::string_view> literal() const;

    /// The literal text, or what the query prints as.
    result<std::string> evaluate(std::span<const message> batch, std::size_t index) const;

    /// Whether the query's outermost call is `escape_url_query`.
    bool url_escaped() const { return url_escaped_; }

    /// Whether a message can supply its text.
    bool from_message() const { return from_message_; }

   private:
    friend interpolation;

    std::string text_;
    std::shared_ptr<const expression> query_;
    bool url_escaped_ = false;
    bool from_message_ = false;
    bool omits_null_ = false;
  };

  static tl::expected<interpolation, syntax_error> compile(std::string_view text,
                                                           named_keys* keys = nullptr);

  result<std::string> evaluate(std::span<const message> batch, std::size_t index) const;

  /// As `evaluate`, but a lone query gives its value and not what that prints as.
  result<value> evaluate_value(std::span<const message> batch, std::size_t index) const;

  /// The text, if it has no queries.
  std::optional<std::string_view> constant() const;

  /// False when no evaluation can read a message's body.
  bool reads_body() const { return reads_body_; }

  std::span<const part> parts() const;

  /// From now on a query that gives null prints nothing, except as a value in JSON text.
  void omit_nulls();

 private:
  std::shared_ptr<const std::vector<part>> parts_;
  bool reads_body_ = false;
};

}  // namespace eddy::bloblang
