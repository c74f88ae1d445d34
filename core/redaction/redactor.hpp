#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/limits.hpp"
#include "core/crypto/hashing.hpp"
#include "core/http/credentials.hpp"

namespace re2 {
class RE2;
}

/// Hides chosen values in a body or a URL, and leaves every other byte as it was.
namespace eddy::redaction {

class field_paths;

inline constexpr std::string_view mask_text = "***";

enum class action : std::uint8_t { mask, remove, hash };

/// What to hide beside credentials, and how. Any thread may use it.
struct rules {
  /// Null when none are listed.
  std::shared_ptr<const field_paths> fields;
  std::vector<std::shared_ptr<const re2::RE2>> patterns;
  action how = action::mask;
  action for_credentials = action::mask;
  /// For `action::hash`.
  std::optional<crypto::mac_key> key;

  /// Hides credentials alone.
  static const rules& none();
};

/// The paths of the values that were hidden, such as `user.password`. An empty one stands for a
/// match in a text without fields. Long paths are cut, and only the first hundred are kept.
using hidden_paths = std::set<std::string>;

/// Applies rules to one message. Each method gives nothing where there is nothing to hide.
class redactor {
 public:
  using changed_text = std::optional<std::string>;

  /// With `credentials`, it also hides whatever those name, and any JSON Web Token.
  redactor(const rules& wanted, const credential_names* credentials, const limits& bounds)
      : rules_{&wanted}, credentials_{credentials}, bounds_{&bounds} {}

  /// A body without Content-Encoding, which may be cut short. It fails if the body claims a
  /// structured type and cannot be read as that, or if the result would pass the limit on a body.
  result<changed_text> body(std::string_view bytes, std::string_view content_type,
                            hidden_paths* hidden = nullptr) const;

  /// A URL, or a request's path and query.
  changed_text url(std::string_view text, hidden_paths* hidden = nullptr) const;

  /// A text that is not a whole body.
  changed_text text(std::string_view content) const;

  /// A header's value, which its name may hide whole.
  changed_text header(std::string_view name, std::string_view content) const;

  /// Whether a multipart part of this name is hidden whole.
  bool hides(std::string_view name) const;

  /// As `body`, for a part that has been split from a multipart body. A path may start at its name.
  result<changed_text> part(std::string_view name, std::string_view bytes,
                            std::string_view content_type, hidden_paths* hidden = nullptr) const;

  const rules& wanted() const { return *rules_; }
  const credential_names* credentials() const { return credentials_; }
  const limits& bounds() const { return *bounds_; }

 private:
  bool hides_anything() const {
    return credentials_ != nullptr || rules_->fields || !rules_->patterns.empty();
  }

  const rules* rules_;
  const credential_names* credentials_;
  const limits* bounds_;
};

/// Whether a header's value is a token, or has a credential in a URL or in JSON.
bool holds_credential(std::string_view name, std::string_view text, const credential_names& names);

}  // namespace eddy::redaction
