#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "core/config/node.hpp"
#include "core/redaction/known_secrets.hpp"

namespace eddy::config {

/// Keeps secrets out of messages about a config: the values of variables, and fields such as
/// `password`. Messages are redacted when printed, so no check has to know about secrets.
class secret_values {
 public:
  /// One `${NAME}` that was replaced by its value.
  struct substitution {
    std::string name;
    std::string value;
    position reference;
    /// The first and last position of the scalar that holds the reference.
    position first;
    position last;
    bool in_key = false;
  };

  void add(const substitution& made);
  /// Adds the secret fields of a whole tree. Call it after adding the tree's substitutions.
  void add_fields(const node& tree);
  /// Adds the secrets of another config. Positions that name no file get `file` as their origin.
  void add_all(const secret_values& other, const std::string& file = {});

  /// Returns the name of the variable whose reference is at `where`.
  std::optional<std::string> variable_at(const position& where) const;

  /// Replaces each secret with `${NAME}` or `***`. If the scalar at `where` holds a secret, quoted
  /// parts of that secret are replaced too.
  std::string redact(std::string_view message, const position& where = {}) const;
  /// Redacts text from a running pipeline, such as a body or an upstream's error. That may also
  /// hold a credential that the config has as literal text, a part of a secret URL, or a variable
  /// that a mapping has read.
  std::string redact_traffic(std::string_view text) const;
  /// Redacts a field's path, whose keys may come from variables.
  std::string redact_path(std::string_view path, const position& where) const;

 private:
  using location = std::tuple<std::string, std::uint32_t, std::uint32_t>;
  /// Maps each secret to its replacement.
  using masks = std::map<std::string, std::string>;

  struct scalar {
    location last;
    masks secrets;
  };

  static location location_of(const position& where) {
    return {where.origin.text(), where.line, where.column};
  }
  const scalar* scalar_at(const position& where) const;
  void add_fields(const node& value, std::string_view key);
  void add_literal(const node& value);

  /// Hidden in every message.
  masks message_masks_;
  /// Hidden in every path.
  masks path_masks_;
  /// Hidden in traffic.
  redaction::known_secrets credentials_;
  /// The scalars that hold secrets, by start position.
  std::map<location, scalar> scalars_;
  std::map<location, std::string> references_;
};

}  // namespace eddy::config
