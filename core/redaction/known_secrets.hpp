#pragma once

#include <set>
#include <string>
#include <string_view>

#include "core/http/credentials.hpp"

namespace eddy::redaction {

/// Hides secrets by their values, wherever a text quotes them.
class known_secrets {
 public:
  /// One of a few characters is passed over: it would be found in any text.
  void add(std::string_view secret);

  /// Each adds the credentials that this part of a request carries.
  void add_header(std::string_view name, std::string_view content, const credential_names& names);
  void add_query(std::string_view target, const credential_names& names);

  /// Takes about `most` bytes from the front of `text`, with `mask` in place of each secret.
  std::string take_masked(std::string_view& text, std::size_t most, std::string_view mask) const;

 private:
  std::size_t longest_at_front(std::string_view text) const;

  std::set<std::string, std::less<>> spellings_;
};

}  // namespace eddy::redaction
