#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/http/credentials.hpp"

namespace eddy::redaction {

/// Masks known secret values wherever a text quotes them.
class known_secrets {
 public:
  /// A secret of fewer than `shortest` bytes is ignored, since it would match ordinary text.
  explicit known_secrets(std::size_t shortest = 4) : shortest_{shortest} {}

  void add(std::string_view secret);

  /// These add the credentials that a request's header or query carries.
  void add_header(std::string_view name, std::string_view content, const credential_names& names);
  void add_query(std::string_view target, const credential_names& names);
  /// Adds the password of a URL, and the credentials in its query. With `secret_path`, it also adds
  /// each segment that is long enough to be a token. Other text adds nothing.
  void add_url(std::string_view text, bool secret_path);
  void add_all(const known_secrets& other);

  /// Consumes the front of `text`. Returns about `limit` bytes, with `mask` in place of each
  /// secret.
  std::string take_masked(std::string_view& text, std::size_t limit, std::string_view mask) const;

  /// Returns `text` with `mask` in place of each secret, or nothing if it quotes none.
  std::optional<std::string> masked(std::string_view text, std::string_view mask) const;

  bool empty() const { return encodings_.empty(); }

 private:
  std::size_t longest_at_front(std::string_view text) const;

  std::size_t shortest_;
  std::set<std::string, std::less<>> encodings_;
};

}  // namespace eddy::redaction
