#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/config/diagnostics.hpp"
#include "core/config/node.hpp"

namespace eddy::plugin {
class parse_state;
}  // namespace eddy::plugin

namespace eddy::config {

struct constraints;

/// Tells a codec which field it is reading, and collects the codec's errors.
class context {
 public:
  explicit context(diagnostics& problems, plugin::parse_state* parse_state = nullptr);

  /// State for the codecs of nested components. The config layer only passes it on.
  plugin::parse_state* components;

  const std::string& path() const { return path_; }
  diagnostics& problems() const { return *problems_; }
  /// The constraints of the field being read. They also apply to each item of a list or map.
  const constraints& rules() const { return *rules_; }

  /// Returns a context one step down the path, with no constraints. An empty step keeps the path.
  context child(std::string_view step) const;
  context child(std::string_view step, const constraints& rules) const;

  void error(const node& value, std::string message) const;
  /// Reports an error at byte `offset` of the Bloblang in a scalar.
  void error_at(const node& value, std::size_t offset, std::string message) const;
  void error_at_key(const node& entry, std::string message) const;
  void warning(const node& value, std::string message) const;

  /// Reports `expected WHAT, not VALUE; HINT` and returns false.
  bool mismatch(const node& value, std::string_view what, std::string_view hint = {}) const;

 private:
  diagnostics* problems_;
  const constraints* rules_;
  std::string path_;
};

}  // namespace eddy::config
