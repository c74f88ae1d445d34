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
  /// May quote a secret. Print it only through `diagnostics::to_string`.
  std::string message;
};

/// Collects every error and warning of one config, so that a user can fix them in one pass.
class diagnostics {
 public:
  /// `file` starts each printed line, unless it is empty.
  explicit diagnostics(std::string file = {});

  void error(position where, std::string path, std::string message);
  void warning(position where, std::string path, std::string message);

  bool empty() const { return found_.empty(); }
  bool has_errors() const;

  /// Returns the problems by position, with those of command-line flags last. A problem reached
  /// through several aliases appears once.
  std::vector<diagnostic> sorted() const;

  /// Returns `FILE:LINE:COLUMN: path.to.field: message`, with secrets redacted and no line break.
  std::string to_string(const diagnostic& problem) const;
  /// Returns every problem, one per line.
  std::string to_string() const;

  /// The config's secrets, which are recorded while it loads. Never null.
  const std::shared_ptr<secret_values>& secrets() const { return secrets_; }

 private:
  std::string file_;
  std::shared_ptr<secret_values> secrets_;
  std::vector<diagnostic> found_;
};

/// Returns `did you mean "url"?`, or `expected one of: a, b` if no name is close.
std::string suggest(std::string_view word, std::span<const std::string_view> known);

/// Returns `unknown processor "maping"; did you mean "mapping"?`, where `what` is "processor".
std::string unknown_name(std::string_view what, std::string_view word,
                         std::span<const std::string_view> known);

/// Describes a node for an error message: `"abc"`, `a list`, `the value from the environment`.
std::string shown(const node& value);

}  // namespace eddy::config
