#include "core/config/secret_values.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "core/base/regex.hpp"
#include "core/base/text.hpp"
#include "core/config/environment.hpp"
#include "core/http/credentials.hpp"

namespace eddy::config {
namespace {

constexpr const char* field_mask = "***";

/// A shorter string could match part of a secret by chance.
constexpr std::size_t min_match_length = 4;

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

/// Returns false for a value such as `true` or `1`, which messages also use as an ordinary word.
bool is_distinctive(std::string_view secret) {
  constexpr std::size_t longest_common_word = 5;
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  return secret.size() > longest_common_word ||
         (secret.size() >= min_match_length && !std::ranges::all_of(secret, is_lower));
}

/// Whether text that is written right under this key is, or holds, a secret.
bool holds_secret(std::string_view key) {
  static constexpr auto holders = std::to_array<std::string_view>(
      {"basic", "basic_auth", "client_certs", "headers", "hmac", "jwt", "keys", "oauth2", "sasl",
       "users", "auth", "key", "dsn"});
  if (key.ends_with("_file") || key.ends_with("_url") || key.ends_with("_names")) return false;
  return std::ranges::find(holders, key) != holders.end() || credential_names{}.contains(key);
}

bool has_url_password(const std::string& text) {
  static const RE2 user_info{R"(://[^/\s:]*:[^/\s]+@)"};
  return partial_match(text, user_info);
}

/// Marks the parts of a message to hide. Matching ignores letter case.
class masked_text {
 public:
  explicit masked_text(std::string_view text)
      : text_{text}, lower_{ascii_lower(text)}, masks_(text.size()) {}

  /// Hides each occurrence of the whole secret, both as it is and with string escapes.
  void hide_whole(std::string_view secret, const std::string& mask) {
    if (secret.empty() || secret.size() > text_.size()) return;
    const auto quoted = fmt::format("{:?}", secret);
    for (const auto& form :
         {ascii_lower(secret), ascii_lower(quoted.substr(1, quoted.size() - 2))}) {
      for (auto at = lower_.find(form); at != std::string::npos; at = lower_.find(form, at + 1)) {
        hide(at, at + form.size(), mask);
      }
    }
  }

  /// Hides the parts of the secret that the text quotes, or cites after a colon.
  void hide_parts(std::string_view secret, const std::string& mask) {
    const auto whole = ascii_lower(secret);
    for (std::size_t at = 1; at < lower_.size(); ++at) {
      const auto before = std::string_view{lower_}.substr(0, at);
      if (before.ends_with('"') || before.ends_with('`') || before.ends_with(": ")) {
        hide_quoted_part(at, whole, mask);
      }
    }
    for (auto open = lower_.find_first_of("\"`"); open != std::string::npos;) {
      const auto close = lower_.find(lower_[open], open + 1);
      if (close == std::string::npos) break;
      if (overlaps(std::string_view{lower_}.substr(open + 1, close - open - 1), whole)) {
        hide(open + 1, close, mask);
      }
      open = lower_.find_first_of("\"`", close + 1);
    }
  }

  /// Hides each step of a dotted path that is a key within the secret.
  void hide_steps(std::string_view secret, const std::string& mask) {
    for (const auto step : split_list(text_, '.')) {
      if (std::ranges::all_of(step, is_digit) && step.size() < min_match_length) continue;
      if (secret.find(step) == std::string_view::npos) continue;
      const auto at = static_cast<std::size_t>(step.data() - text_.data());
      hide(at, at + step.size(), mask);
    }
  }

  std::string shown() const {
    std::string out;
    for (std::size_t at = 0; at < text_.size(); ++at) {
      if (masks_[at] == nullptr) {
        out += text_[at];
      } else if (at == 0 || masks_[at - 1] == nullptr || *masks_[at - 1] != *masks_[at]) {
        out += *masks_[at];
      }
    }
    return out;
  }

 private:
  static bool overlaps(std::string_view quoted, std::string_view secret) {
    if (quoted.starts_with(secret) || quoted.ends_with(secret)) return true;
    if (std::ranges::none_of(quoted, is_word_character)) return false;
    const auto length = std::min(quoted.size(), min_match_length);
    for (std::size_t at = 0; at + length <= quoted.size(); ++at) {
      if (secret.find(quoted.substr(at, length)) != std::string_view::npos) return true;
    }
    return false;
  }

  void hide_quoted_part(std::size_t from, std::string_view secret, const std::string& mask) {
    const auto rest = std::string_view{lower_}.substr(from);
    std::size_t length = 0;
    for (std::size_t found = 0; length < rest.size(); ++length) {
      found = secret.find(rest.substr(0, length + 1), found);
      if (found == std::string_view::npos) break;
    }
    const bool ends_word = length == rest.size() || !is_word_character(rest[length]);
    if (length >= min_match_length && ends_word) hide(from, from + length, mask);
  }

  void hide(std::size_t from, std::size_t to, const std::string& mask) {
    for (auto at = from; at < to; ++at) masks_[at] = &mask;
  }

  std::string_view text_;
  std::string lower_;
  std::vector<const std::string*> masks_;
};

}  // namespace

void secret_values::add(const substitution& made) {
  if (made.value.empty()) return;
  const auto mask = "${" + made.name + '}';
  references_.emplace(location_of(made.reference), made.name);
  auto& holder = scalars_[location_of(made.first)];
  holder.last = location_of(made.last);
  holder.secrets.emplace(made.value, mask);
  if (is_distinctive(made.value)) message_masks_.emplace(made.value, mask);
  if (made.in_key) path_masks_.emplace(made.value, mask);
}

void secret_values::add_fields(const node& tree) { add_fields(tree, {}); }

void secret_values::add_fields(const node& value, std::string_view key) {
  // Without a space after it, the colon of `{password:text}` is part of a key.
  if (const auto colon = value.key.find(':');
      colon != std::string::npos && holds_secret(value.key.substr(0, colon))) {
    path_masks_.emplace(value.key.substr(colon + 1), field_mask);
  }
  if (value.is_scalar()) {
    if (credential_names{}.contains(key)) credentials_.add_header(key, value.text, {});
    credentials_.add_url(value.text, /*secret_path=*/value.from_environment);
  }
  if (value.is_scalar() && !value.from_environment) {
    const bool private_key = value.text.find("PRIVATE KEY-----") != std::string::npos;
    if (private_key) message_masks_.emplace(value.text, field_mask);
    // The key of a record or of a cache's item is an expression.
    const bool computed = key == "key" && value.text.find("${!") != std::string::npos;
    if (private_key || has_url_password(value.text) || (holds_secret(key) && !computed)) {
      add_literal(value);
    }
  }
  for (const auto& child : value.children) {
    // The key of a rate limit is a query.
    if (key == "rate_limit" && child.key == "key") continue;
    add_fields(child, value.is_list() ? key : std::string_view{child.key});
    // A problem with an item may be reported at its list.
    const auto* item = value.is_list() && child.is_scalar() ? scalar_at(child.where) : nullptr;
    if (item == nullptr) continue;
    const auto start = location_of(value.where);
    auto& list = scalars_.try_emplace(start, scalar{start}).first->second;
    if (&list != item) list.secrets.insert(item->secrets.begin(), item->secrets.end());
  }
}

void secret_values::add_literal(const node& value) {
  if (value.text.empty()) return;
  auto& holder = scalars_[location_of(value.where)];
  holder.last = std::max(holder.last, location_of(value.locate(value.text.size())));
  holder.secrets.emplace(value.text, field_mask);
}

void secret_values::add_all(const secret_values& other, const std::string& file) {
  const auto in_file = [&](location where) {
    if (auto& name = std::get<std::string>(where); name.empty()) name = file;
    return where;
  };
  message_masks_.insert(other.message_masks_.begin(), other.message_masks_.end());
  path_masks_.insert(other.path_masks_.begin(), other.path_masks_.end());
  credentials_.add_all(other.credentials_);
  for (const auto& [first, one] : other.scalars_) {
    scalars_.emplace(in_file(first), scalar{in_file(one.last), one.secrets});
  }
  for (const auto& [where, name] : other.references_) references_.emplace(in_file(where), name);
}

std::optional<std::string> secret_values::variable_at(const position& where) const {
  const auto found = references_.find(location_of(where));
  return found == references_.end() ? std::nullopt : std::optional{found->second};
}

auto secret_values::scalar_at(const position& where) const -> const scalar* {
  const auto wanted = location_of(where);
  const auto after = scalars_.upper_bound(wanted);
  if (after == scalars_.begin()) return nullptr;
  const auto& found = std::prev(after)->second;
  return wanted <= found.last ? &found : nullptr;
}

std::string secret_values::redact(std::string_view message, const position& where) const {
  masked_text text{message};
  if (const auto* subject = scalar_at(where)) {
    for (const auto& [secret, mask] : subject->secrets) {
      text.hide_parts(secret, mask);
      if (is_distinctive(secret)) text.hide_whole(secret, mask);
    }
  }
  for (const auto& [secret, mask] : message_masks_) text.hide_whole(secret, mask);
  return text.shown();
}

std::string secret_values::redact_traffic(std::string_view text) const {
  masks of_mappings;
  redaction::known_secrets parts;
  for (const auto& [name, content] : variables_read()) {
    if (is_distinctive(content)) of_mappings.emplace(content, "${" + name + '}');
    parts.add_url(content, /*secret_path=*/true);
  }
  masked_text marked{text};
  for (const auto& [secret, mask] : of_mappings) marked.hide_whole(secret, mask);
  for (const auto& [secret, mask] : message_masks_) marked.hide_whole(secret, mask);
  auto shown = marked.shown();
  for (const auto* known : {&credentials_, &std::as_const(parts)}) {
    if (auto masked = known->masked(shown, field_mask)) shown = std::move(*masked);
  }
  return shown;
}

std::string secret_values::redact_path(std::string_view path, const position& where) const {
  masked_text text{path};
  if (const auto* subject = scalar_at(where)) {
    for (const auto& [secret, mask] : subject->secrets) {
      const bool has_keys = secret.starts_with('{') || secret.starts_with('[');
      if (has_keys) text.hide_steps(secret, mask);
    }
  }
  for (const auto& [secret, mask] : path_masks_) text.hide_whole(secret, mask);
  return text.shown();
}

}  // namespace eddy::config
