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

/// A compiled string with `${! query }` placeholders. Copies share the compiled form, and any
/// number of threads may evaluate it at once. The default is the empty string.
class interpolation {
 public:
  /// A run of literal text, or one query. Two literal parts are never adjacent.
  class part {
   public:
    /// Returns the text, or nullopt for a query.
    std::optional<std::string_view> literal() const;

    /// Returns the literal text, or the query's result as text.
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

  /// Like `evaluate`, but if the string is a single query, returns its value with its own type.
  result<value> evaluate_value(std::span<const message> batch, std::size_t index) const;

  /// Returns the text if it has no queries.
  std::optional<std::string_view> constant() const;

  /// False when no evaluation can read a message's body.
  bool reads_body() const { return reads_body_; }

  std::span<const part> parts() const;

  /// Makes a null result print as an empty string. In JSON text, a null outside quotes stays
  /// `null`.
  void omit_nulls();

 private:
  std::shared_ptr<const std::vector<part>> parts_;
  bool reads_body_ = false;
};

}  // namespace eddy::bloblang
