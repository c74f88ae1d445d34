#pragma once

#include <cstdint>
#include <functional>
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

/// What to hide in addition to credentials, and how. Any thread may use it.
struct rules {
  /// Null when no fields are listed.
  std::shared_ptr<const field_paths> fields;
  /// Optional. Lists more fields, by their name and their path as `hidden_paths` has it. A field of
  /// a malformed document has no path.
  std::function<bool(std::string_view name, const std::optional<std::string>& path)> also_lists;
  std::vector<std::shared_ptr<const re2::RE2>> patterns;
  action how = action::mask;
  action for_credentials = action::mask;
  /// For `action::hash`.
  std::optional<crypto::mac_key> key;

  /// Returns empty rules, for hiding only credentials.
  static const rules& none();
};

/// The paths of the values that were hidden, such as `user.password`. An empty path stands for a
/// match in a text without fields. Long paths are truncated, and only the first hundred are kept.
using hidden_paths = std::set<std::string>;

/// Applies redaction rules to the pieces of one message. The methods return the edited text, or
/// nullopt if there is nothing to hide.
class redactor {
 public:
  using changed_text = std::optional<std::string>;

  /// If `credentials` is not null, the values that it names and any JSON Web Token are hidden too.
  redactor(const rules& active_rules, const credential_names* credentials, const limits& bounds)
      : rules_{&active_rules}, credentials_{credentials}, bounds_{&bounds} {}

  /// Redacts a body, which may be truncated but must not be compressed. Fails if the body cannot be
  /// read as the structured type that it claims, or if the replacements exceed
  /// `limits.max_body_bytes`.
  result<changed_text> body(std::string_view bytes, std::string_view content_type,
                            hidden_paths* hidden = nullptr) const;

  /// Redacts a URL, or a request's path and query.
  changed_text url(std::string_view text, hidden_paths* hidden = nullptr) const;

  /// Redacts a text that is not a whole body.
  changed_text text(std::string_view content) const;

  /// Redacts a header's value. If the name is hidden, so is the whole value.
  changed_text header(std::string_view name, std::string_view content) const;

  /// Whether a multipart part with this name is hidden entirely.
  bool hides(std::string_view name) const;

  /// Like `body`, for a part split from a multipart body. A field path may start with the part's
  /// name.
  result<changed_text> part(std::string_view name, std::string_view bytes,
                            std::string_view content_type, hidden_paths* hidden = nullptr) const;

  const rules& active_rules() const { return *rules_; }
  const credential_names* credentials() const { return credentials_; }
  const limits& bounds() const { return *bounds_; }

 private:
  bool hides_anything() const {
    return credentials_ != nullptr || rules_->fields || rules_->also_lists ||
           !rules_->patterns.empty();
  }

  const rules* rules_;
  const credential_names* credentials_;
  const limits* bounds_;
};

/// Whether a header's value holds a JSON Web Token, or a credential inside a URL or JSON.
bool holds_credential(std::string_view name, std::string_view text, const credential_names& names);

}  // namespace eddy::redaction
