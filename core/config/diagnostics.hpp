#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/node.hpp"

namespace eddy::config {

class secret_values;

enum class severity : std::uint8_t { error, warning };

struct diagnostic {
  severity level = severity::error;
  position where;
  std::string path;
  /// It may quote a secret, so print only what `diagnostics::to_string` makes of it.
  std::string message;
};

/// Everything wrong with one config, so that a user can fix it all in one pass.
class diagnostics {
 public:
  /// `file` starts each printed line, unless it is empty.
  explicit diagnostics(std::string file = {});

  void error(position where, std::string path, std::string message);
  void warning(position where, std::string path, std::string message);

  bool empty() const { return found_.empty(); }
  bool has_errors() const;

  /// By position, flags last. A problem reached through several aliases appears once.
  std::vector<diagnostic> sorted() const;

  /// `FILE:LINE:COLUMN: path.to.field: message`, without a line break or a secret.
  std::string to_string(const diagnostic& problem) const;
  /// Every problem, a line each.
  std::string to_string() const;

  /// Those of the config, which loading it adds. Never null.
  const std::shared_ptr<secret_values>& secrets() const { return secrets_; }

 private:
  std::string file_;
  std::shared_ptr<secret_values> secrets_;
  std::vector<diagnostic> found_;
};

/// `did you mean "url"?`, or `expected one of: a, b` when nothing is near.
std::string suggest(std::string_view word, std::span<const std::string_view> known);

/// `unknown processor "maping"; did you mean "mapping"?`, where `what` is "processor".
std::string unknown_name(std::string_view what, std::string_view word,
                         std::span<const std::string_view> known);

/// A node as a message may show it: `"abc"`, `a list`, `the value from the environment`.
std::string shown(const node& value);

}  // namespace eddy::config
