#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "core/config/node.hpp"

namespace eddy::config {

/// What no message about a config may show: its variables' values, and what is written in fields
/// such as `password`. Messages pass through here as they are printed, so no check has to know.
class secret_values {
 public:
  /// One `${NAME}` that was replaced by its value.
  struct substitution {
    std::string name;
    std::string value;
    position reference;
    /// The extent of the scalar that holds it.
    position first;
    position last;
    bool in_key = false;
  };

  void add(const substitution& made);
  /// Adds the secret fields of a whole tree, once its substitutions have been added.
  void add_fields(const node& tree);
  /// Adds those of another config. With a `file`, positions come to name it.
  void add_all(const secret_values& other, const std::string& file = {});

  /// The name of the variable whose reference is at `where`.
  std::optional<std::string> variable_at(const position& where) const;

  /// Puts `${NAME}` or `***` in place of each secret. A message about the scalar that holds one,
  /// at `where`, also loses any part of it that it quotes.
  std::string conceal(std::string_view message, const position& where = {}) const;
  /// The same for a field's path, whose keys may come from variables.
  std::string redact_path(std::string_view path, const position& where) const;

 private:
  using location = std::tuple<std::string, std::uint32_t, std::uint32_t>;
  /// From each secret to what is shown instead.
  using masks = std::map<std::string, std::string>;

  struct scalar {
    location last;
    masks secrets;
  };

  static location location_of(const position& where) {
    return {where.origin, where.line, where.column};
  }
  const scalar* scalar_at(const position& where) const;
  void add_fields(const node& value, std::string_view key);
  void add_literal(const node& value);

  /// Hidden in every message.
  masks message_masks_;
  /// Hidden in every path.
  masks path_masks_;
  /// By where each starts.
  std::map<location, scalar> scalars_;
  std::map<location, std::string> references_;
};

}  // namespace eddy::config
