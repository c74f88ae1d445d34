#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/config/environment.hpp"
#include "core/config/secret_values.hpp"
#include "core/config/source_text.hpp"

namespace eddy::config {

enum class scalar_role : std::uint8_t { key, value, flow_item };

/// The node that one scalar becomes.
struct leaf {
  node value;
  /// Whether `value` is a list whose items take the scalar's place in the list around it.
  bool spliced = false;
};

/// Expands environment variables in parsed scalars. Their values never reach the YAML parser.
///
/// The parser sees each reference as filler of the same length. So positions hold, `[${X}]`
/// parses, comments are never expanded, and no value can change the YAML around it.
class expander {
 public:
  /// The arguments must outlive the expander. If `variables` is empty, references stay as written.
  /// Each substituted value is added to `secrets`.
  expander(const source_text& source, const environment& variables, secret_values& secrets);

  /// Returns the source with its references replaced by filler.
  std::string_view yaml() const { return masked_; }
  leaf expand(const traced_scalar& scalar, scalar_role role, const position& where) const;

 private:
  const reference* reference_at(std::size_t offset) const;
  /// Appends the reference's expansion to `out`. Returns the value if it came from the environment.
  std::optional<std::string> substitute(const reference& found, scalar_style style,
                                        node& out) const;
  void append(std::string_view text, std::size_t origin, node& out) const;

  const source_text* source_;
  const environment* variables_;
  secret_values* secrets_;
  std::vector<reference> references_;
  std::string masked_;
};

}  // namespace eddy::config
