#pragma once

#include <string_view>

#include "core/redaction/edits.hpp"
#include "core/redaction/escaping.hpp"
#include "core/redaction/field_paths.hpp"
#include "core/redaction/redactor.hpp"

namespace eddy::redaction {

/// A reader's position in a document. Each field lives on the stack of the call that reads it.
struct field {
  const field* parent = nullptr;
  /// Empty for an array's item and for the top of a document.
  std::string_view name;
  field_paths::progress progress;
  bool listed = false;
  bool credential = false;

  bool hidden() const { return listed || credential; }
};

/// One pass over a text, which collects the edits that the format readers ask for.
///
/// A value that holds another document, such as JSON in a form, gets a nested scan. The nested
/// scan's edits are then mapped back to the escaped bytes in the outer text.
class scan {
 public:
  /// The settings and budgets that all the scans of one body share.
  struct shared_state {
    shared_state(const redactor& owner, std::size_t size, hidden_paths* paths);

    const redactor* settings;
    hidden_paths* hidden;
    /// The bytes that may still be read as nested documents. This keeps the time linear.
    std::size_t nested_bytes_left;
    /// The bytes of replacements that may still be written. Negative once there are too many.
    std::ptrdiff_t replacement_bytes_left;
    std::size_t depth = 0;
    /// Whether `name=value` counts outside a URL, in a text that is not labelled as a form.
    bool finds_bare_pairs = true;
  };

  /// Counts one level of nesting in a document, for as long as it lives.
  class level {
   public:
    explicit level(scan& within) : shared_{within.shared_} { ++shared_->depth; }
    level(const level&) = delete;
    level& operator=(const level&) = delete;
    ~level() { --shared_->depth; }

    bool too_deep() const;

   private:
    shared_state* shared_;
  };

  scan(shared_state& shared, std::string_view text, unsigned nesting = 0)
      : shared_{&shared}, edits_{text}, nesting_{nesting} {}

  bool removes(const field& at) const { return action_for(at) == action::remove; }
  bool has_patterns() const { return !active_rules().patterns.empty(); }
  bool hides_credentials() const { return shared_->settings->credentials() != nullptr; }
  bool finds_bare_pairs() const { return shared_->finds_bare_pairs; }

  /// Returns the root of a document. Paths continue from `outer`, and also start afresh.
  field top(const field& outer) const;
  field member(const field& parent, std::string_view name, name_context where) const;
  field item(const field& parent, std::size_t index) const;
  /// Returns the inside of an XML element, which may be one item of an array.
  field inside(const field& element) const;
  /// Returns a member of a malformed document, whose position is unknown.
  field unplaced_member(const field& parent, std::string_view name) const;

  /// Replaces `raw` with a mask, a hash or nothing, between two `quote`s.
  void hide(const field& at, std::string_view raw, const escaping& how,
            std::string_view quote = {});
  /// Deletes a hidden field. `span` includes its name and its separator.
  void remove(const field& at, std::string_view span);
  void replace(std::string_view span, std::string_view replacement);

  /// Scans a text value for patterns, and for any document or URL within it.
  void value(const field& at, std::string_view raw, const escaping& how);

  /// Hides pattern matches and JSON Web Tokens in text that has no escapes.
  void match_patterns(const field& at, std::string_view text);

  /// Unescapes `raw` and calls `read(scan&, text)` with a nested scan. Returns the size of the
  /// unescaped text after its edits. If the limits on nesting are exceeded, hides all of `raw`.
  template <class Reader>
  std::size_t nested(const field& at, std::string_view raw, const escaping& how, Reader read) {
    const unescaped inner{raw, how};
    scan within{*shared_, inner.text(), nesting_ + 1};
    if (within.admit(raw.size())) {
      read(within, inner.text());
    } else {
      within.hide(at, inner.text(), no_escapes);
    }
    adopt(within, inner, how);
    return within.edits_.edited_size();
  }

  /// Calls `read(scan&)` with a scan of `copy`, the text converted to UTF-8. Returns the edited
  /// copy, or nullopt if nothing changed.
  template <class Reader>
  redactor::changed_text converted(std::string_view copy, Reader read) {
    scan within{*shared_, copy, nesting_};
    read(within);
    return within.edits_.apply();
  }

  /// Returns the edited text. Fails if the replacements exceed `limits.max_body_bytes`.
  result<redactor::changed_text> finish();

 private:
  const rules& active_rules() const { return shared_->settings->active_rules(); }
  const limits& bounds() const { return shared_->settings->bounds(); }
  action action_for(const field& at) const {
    return at.credential ? active_rules().for_credentials : active_rules().how;
  }
  std::string replacement(const field& at, std::string_view raw, const escaping& how) const;
  /// Charges `size` bytes to the nesting budget. Returns false if a limit is exceeded.
  bool admit(std::size_t size);
  /// Maps the edits of a nested scan back to this scan's text.
  void adopt(scan& within, const unescaped& inner, const escaping& how);
  void match(const field& at, std::string_view text, const re2::RE2& pattern);
  void record_path(const field& at);

  shared_state* shared_;
  edits edits_;
  unsigned nesting_;
};

}  // namespace eddy::redaction
