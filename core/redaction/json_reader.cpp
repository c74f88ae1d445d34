#include <algorithm>

#include <fmt/core.h>

#include "core/base/byte_block.hpp"
#include "core/base/text.hpp"
#include "core/redaction/readers.hpp"

namespace eddy::redaction {
namespace {

/// A string without a notable byte cannot hold a URL, a document or a JWT.
constexpr auto notable_in(auto bytes) {
  return (bytes == '=') | (bytes == '{') | (bytes == '<') | (bytes == ':') | (bytes == 'J');
}

/// Walks JSON and reports its fields to a scan. It checks the syntax as it goes, since only in
/// valid JSON can a name be told from a value. A null `field` means that the value is inside a
/// hidden one, and is only skipped.
class json_reader {
 public:
  json_reader(scan& pass, std::string_view text)
      : pass_{&pass}, begin_{text.begin()}, at_{text.begin()}, end_{text.end()} {}

  std::string_view rest() const { return {at_, end_}; }

  /// Skips `count` bytes. Returns whether any text is left.
  bool skip(std::size_t count) {
    at_ += std::min(count, rest().size());
    return at_ != end_;
  }

  /// Skips white space. Returns whether any text is left.
  bool skip_blanks() {
    // JSON text sequences start each value with a record separator.
    while (at_ != end_ && (is_blank(*at_) || *at_ == '\x1e')) ++at_;
    return at_ != end_;
  }

  bool value(const field* here) {
    if (!skip_blanks()) return true;
    if (*at_ == '{' || *at_ == '[') return container(here);
    if (*at_ != '"') return scalar();
    bool is_notable = false;
    const auto content = string(is_notable);
    if (here != nullptr && (is_notable || pass_->has_patterns())) {
      pass_->value(*here, content, json_escapes);
    }
    return true;
  }

  /// Hides the next value. Under a credential's name, `null`, `true`, `false` and token counts are
  /// kept, since they reveal nothing.
  bool hide_value(const field& here) {
    if (!skip_blanks()) return true;
    const auto* start = at_;
    if (*at_ == '"') {
      bool ignored = false;
      pass_->hide(here, string(ignored), json_escapes);
      return true;
    }
    if (!value(nullptr)) return false;
    const bool literal = *start == 'n' || *start == 't' || *start == 'f';
    const bool count = is_digit(*start) && ascii_lower(here.name).ends_with("tokens");
    if (here.listed || !(literal || count)) pass_->hide(here, {start, at_}, no_escapes, "\"");
    return true;
  }

  error failure() const {
    if (too_deep_) return {fault::invalid, "the JSON is nested deeper than limits.max_json_depth"};
    return {fault::invalid, fmt::format("the JSON is not valid at byte {}: expected {}",
                                        at_ - begin_ + 1, expected_)};
  }

 private:
  bool fail_expecting(std::string_view what) {
    expected_ = what;
    return false;
  }

  /// In an OAuth token request sent as JSON, `code` is a credential. Elsewhere it is an ordinary
  /// field.
  name_context context_of(std::string_view name) {
    if (name != "code") return name_context::document;
    if (!is_token_request_) {
      const std::string_view all{begin_, end_};
      is_token_request_ = find_text(all, R"("grant_type")") != std::string_view::npos ||
                          find_text(all, R"("redirect_uri")") != std::string_view::npos;
    }
    return *is_token_request_ ? name_context::parameter : name_context::document;
  }

  /// Reads a string. Returns the text between the quotes, or up to the end if the input is
  /// truncated.
  std::string_view string(bool& is_notable) {
    const auto* start = at_ + 1;
    const auto* next = start;
    is_notable = false;
    while (end_ - next >= std::ptrdiff_t{sizeof(byte_block)}) {
      const auto block = load_block(next);
      const auto quote = first_match(block == '"');
      if (first_match(notable_in(block) | (block == '\\')) < quote) {
        is_notable = true;
        if (first_match(block == '\\') < quote) break;
      }
      next += quote;
      if (quote != sizeof block) break;
    }
    for (; next != end_ && *next != '"'; ++next) {
      is_notable |= *next == '\\' || notable_in(*next) != 0;
      if (*next == '\\' && next + 1 != end_) ++next;
    }
    at_ = next == end_ ? next : next + 1;
    return {start, next};
  }

  bool scalar() {
    const auto* start = at_;
    while (at_ != end_ && (is_digit(*at_) || *at_ == '-' || *at_ == '.' || *at_ == '+' ||
                           (at_ != start && ascii_lower(*at_) == 'e'))) {
      ++at_;
    }
    if (at_ != start) return is_digit(at_[-1]) || !skip_blanks() || fail_expecting("a digit");
    for (const std::string_view literal : {"true", "false", "null"}) {
      if (!literal.starts_with(rest().substr(0, literal.size()))) continue;
      at_ += std::min(literal.size(), rest().size());
      return true;
    }
    return fail_expecting("a value");
  }

  bool container(const field* here) {
    const scan::level inside{*pass_};
    if (too_deep_ = inside.too_deep(); too_deep_) return false;
    const char closer = *at_++ == '{' ? '}' : ']';
    if (!skip_blanks()) return true;
    siblings before;
    for (bool more = *at_ != closer; more; ++before.count) {
      if (!(closer == '}' ? member(here, before) : item(here, before))) return false;
      before.end = at_;
      if (!skip_blanks()) return true;
      more = *at_ == ',';
      if (more) ++at_;
      if (!skip_blanks()) return true;
    }
    if (*at_ != closer) return fail_expecting("a comma or a closing bracket");
    ++at_;
    return true;
  }

  /// What has been read of a container's entries so far.
  struct siblings {
    std::size_t count = 0;
    const char* end = nullptr;
    bool any_kept = false;
  };

  bool member(const field* parent, siblings& before) {
    const auto* start = at_;
    if (*at_ != '"') return fail_expecting("a name in double quotes");
    bool may_be_escaped = false;
    const auto name = string(may_be_escaped);
    if (!skip_blanks()) return true;
    if (*at_ != ':') return fail_expecting("a colon");
    ++at_;
    if (parent == nullptr) return value(nullptr);
    const auto read = [&](std::string_view plain) {
      return entry(pass_->member(*parent, plain, context_of(plain)), start, before);
    };
    return may_be_escaped ? read(unescaped{name, json_escapes}.text()) : read(name);
  }

  bool item(const field* parent, siblings& before) {
    if (parent == nullptr) return value(nullptr);
    return entry(pass_->item(*parent, before.count), at_, before);
  }

  bool entry(const field& here, const char* start, siblings& before) {
    if (!here.hidden() || !pass_->removes(here)) {
      before.any_kept = true;
      return here.hidden() ? hide_value(here) : value(&here);
    }
    if (!value(nullptr)) return false;
    // Remove one comma too: the one before the entry, or the one after if no earlier entry is kept.
    auto ahead = *this;
    const bool takes_next = !before.any_kept && ahead.skip_blanks() && *ahead.at_++ == ',';
    if (takes_next) ahead.skip_blanks();
    pass_->remove(here, {before.any_kept ? before.end : start, takes_next ? ahead.at_ : at_});
    return true;
  }

  scan* pass_;
  const char* begin_;
  const char* at_;
  const char* end_;
  bool too_deep_ = false;
  std::string_view expected_;
  std::optional<bool> is_token_request_;
};

std::size_t skip_blanks_from(std::string_view text, std::size_t at) {
  while (at < text.size() && is_blank(text[at])) ++at;
  return at;
}

/// Returns the position of the first `{` that is followed by optional white space and a quote.
std::size_t find_object(std::string_view text) {
  auto at = text.find('{');
  while (at != std::string_view::npos &&
         !text.substr(skip_blanks_from(text, at + 1)).starts_with('"')) {
    at = text.find('{', at + 1);
  }
  return at;
}

/// Hides the value after each hidden `"name":` in malformed JSON. It does not match up quotes or
/// brackets, since one of those may be the mistake.
void read_broken_json(scan& pass, const field& top, std::string_view text) {
  for (auto open = text.find('"'); open != std::string_view::npos; open = text.find('"')) {
    text.remove_prefix(open + 1);
    const auto name = text.substr(0, text.find('"'));
    const auto colon = skip_blanks_from(text, name.size() + 1);
    if (colon >= text.size() || text[colon] != ':') continue;
    const unescaped plain{name, json_escapes};
    const auto here = pass.unplaced_member(top, plain.text());
    text.remove_prefix(skip_blanks_from(text, colon + 1));
    if (text.empty()) return;

    json_reader reader{pass, text};
    if (text.front() == '"') {
      // The string may be unterminated, so the search for names continues inside it.
      std::ignore = here.hidden() ? reader.hide_value(here) : reader.value(&here);
    } else if (here.hidden() && (text.front() == '{' || text.front() == '[')) {
      // The end of a malformed container is unknown, so all the remaining text is hidden.
      if (!reader.hide_value(here)) return pass.hide(here, text, no_escapes, "\"");
      text = reader.rest();
    } else if (here.hidden()) {
      // If no comma or brace ends the value on this line, only its first word is hidden.
      const auto line = take_front(text, text.find_first_of(",}\r\n\""));
      const bool ends = text.starts_with(',') || text.starts_with('}');
      pass.hide(here, ends ? line : line.substr(0, line.find(' ')), no_escapes, "\"");
    }
  }
}

}  // namespace

result<void> read_json(scan& pass, const field& at, std::string_view text) {
  const auto top = pass.top(at);
  json_reader reader{pass, text};
  while (reader.skip_blanks()) {
    if (!reader.value(&top)) return fail(reader.failure());
  }
  return {};
}

void read_embedded_json(scan& pass, const field& at, std::string_view text) {
  const auto top = pass.top(at);
  json_reader reader{pass, text};
  while (reader.skip(find_object(reader.rest()))) {
    const auto from = reader.rest();
    if (!reader.value(&top)) return read_broken_json(pass, top, from);
  }
}

}  // namespace eddy::redaction
