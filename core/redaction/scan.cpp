#include "core/redaction/scan.hpp"

#include <span>

#include <fmt/format.h>

#include "core/base/regex.hpp"
#include "core/base/text.hpp"
#include "core/encoding/utf8.hpp"
#include "core/redaction/readers.hpp"

namespace eddy::redaction {
namespace {

constexpr unsigned max_nesting = 8;

std::string path_of(const field& at) {
  constexpr std::size_t max_levels = 16;
  constexpr std::size_t longest = 128;
  std::string path;
  const auto* next = &at;
  for (std::size_t i = 0; i < max_levels && next != nullptr; ++i, next = next->parent) {
    const auto name = utf8::prefix(next->name, longest);
    if (name.empty()) continue;
    if (!path.empty() && path.size() + name.size() > longest) break;
    path = concatenate({is_utf8(name) ? name : "?", path.empty() ? "" : ".", path});
  }
  return path;
}

}  // namespace

scan::shared_state::shared_state(const redactor& owner, std::size_t size, hidden_paths* paths)
    : settings{&owner},
      hidden{paths},
      nested_bytes_left{2 * std::size_t{max_nesting} * (size + 1024)},
      replacement_bytes_left{static_cast<std::ptrdiff_t>(owner.bounds().max_body_bytes)} {}

bool scan::level::too_deep() const {
  return shared_->depth > shared_->settings->bounds().max_json_depth;
}

field scan::top(const field& outer) const {
  field made{.parent = &outer, .progress = outer.progress};
  if (active_rules().fields) active_rules().fields->begin(made.progress);
  return made;
}

field scan::member(const field& parent, std::string_view name, name_context where) const {
  field made{.parent = &parent, .name = name};
  if (const auto& fields = active_rules().fields) {
    if (!parent.progress.empty()) made.progress = parent.progress;
    made.listed = fields->enter(made.progress, name);
  }
  if (const auto& lists = active_rules().also_lists) made.listed |= lists(name, path_of(made));
  if (const auto* credentials = shared_->settings->credentials()) {
    // The config's own names count in `user[ssn]` as they do in JSON.
    const bool nested_name = name.ends_with(']');
    made.credential =
        credentials->masks(name, where) ||
        (nested_name &&
         credentials->listed(name.substr(0, name.size() - 1).substr(name.rfind('[') + 1)));
  }
  return made;
}

field scan::item(const field& parent, std::size_t index) const {
  field made{.parent = &parent};
  if (parent.progress.empty()) return made;
  made.progress = parent.progress;
  made.listed = active_rules().fields->enter_item(made.progress, index);
  return made;
}

field scan::inside(const field& element) const {
  field made{.parent = &element, .progress = element.progress};
  if (active_rules().fields) active_rules().fields->skip_wildcards(made.progress);
  return made;
}

field scan::unplaced_member(const field& parent, std::string_view name) const {
  auto made = member(parent, name, name_context::document);
  made.listed |= active_rules().fields && active_rules().fields->may_list(name);
  if (const auto& lists = active_rules().also_lists) made.listed |= lists(name, std::nullopt);
  return made;
}

void scan::record_path(const field& at) {
  constexpr std::size_t max_paths = 100;
  if (auto* paths = shared_->hidden; paths != nullptr && paths->size() < max_paths) {
    paths->insert(path_of(at));
  }
}

void scan::replace(std::string_view span, std::string_view replacement) {
  shared_->replacement_bytes_left -= std::ssize(replacement);
  if (shared_->replacement_bytes_left >= 0) edits_.replace(span, replacement);
}

void scan::hide(const field& at, std::string_view raw, const escaping& how,
                std::string_view quote) {
  if (raw.empty() || shared_->replacement_bytes_left < 0) return;
  record_path(at);
  replace(raw, concatenate({quote, replacement(at, raw, how), quote}));
}

std::string scan::replacement(const field& at, std::string_view raw, const escaping& how) const {
  if (action_for(at) != action::hash) return std::string{removes(at) ? "" : mask_text};
  // The decoded text is hashed, so that a value has the same hash in every format.
  const auto digest = active_rules().key->sign({unescaped{raw, how}.text()});
  return fmt::format("{:02x}", fmt::join(std::span{crypto::octets(digest), digest.size()}, ""));
}

void scan::remove(const field& at, std::string_view span) {
  record_path(at);
  replace(span, {});
}

void scan::value(const field& at, std::string_view raw, const escaping& how) {
  const bool escaped = std::ranges::find_first_of(raw, how.introducers) != raw.end();
  if (!escaped && !may_hold_fields(raw)) return match_patterns(at, raw);
  nested(at, raw, how, [&at](scan& within, std::string_view text) { read_text(within, at, text); });
}

void scan::match(const field& at, std::string_view text, const RE2& pattern) {
  re2::StringPiece found;
  for (std::size_t from = 0; from < text.size() && shared_->replacement_bytes_left >= 0;) {
    if (!pattern.Match(piece_of(text), from, text.size(), RE2::UNANCHORED, &found, 1)) {
      return;
    }
    hide(at, {found.data(), found.size()}, no_escapes);
    from = static_cast<std::size_t>(found.data() - text.data()) +
           std::max<std::size_t>(found.size(), 1);
  }
}

void scan::match_patterns(const field& at, std::string_view text) {
  for (const auto& pattern : active_rules().patterns) match(at, text, *pattern);
  // A JSON Web Token starts with {" in base64.
  if (hides_credentials() && text.find("eyJ") != std::string_view::npos &&
      !shared_->settings->credentials()->exempts(at.name)) {
    static const RE2 token{R"(\beyJ[\w-]{8,}={0,2}(?:\.[\w-]*={0,2}){1,3}\.[\w-]+={0,2})"};
    match({.parent = &at, .credential = true}, text, token);
  }
}

bool scan::admit(std::size_t size) {
  if (nesting_ > max_nesting || size > shared_->nested_bytes_left) return false;
  shared_->nested_bytes_left -= size;
  return true;
}

void scan::adopt(scan& within, const unescaped& inner, const escaping& how) {
  for (const auto& one : within.edits_.merged()) {
    // `within` has counted this replacement, and it is counted again below, once it is escaped.
    shared_->replacement_bytes_left +=
        shared_->replacement_bytes_left < 0 ? 0 : one.replacement_size;
    replace(inner.raw_span(one.offset, one.size), how.encode(within.edits_.replacement_of(one)));
  }
}

result<redactor::changed_text> scan::finish() {
  if (shared_->replacement_bytes_left >= 0) return edits_.apply();
  return fail(fault::too_large,
              fmt::format("the redacted body is larger than limits.max_body_bytes ({} bytes)",
                          bounds().max_body_bytes));
}

}  // namespace eddy::redaction
