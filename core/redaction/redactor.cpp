#include "core/redaction/redactor.hpp"

#include "core/redaction/readers.hpp"

namespace eddy::redaction {
namespace {

/// Finishes a scan that must not fail. If the replacements are too large, masks the whole text.
redactor::changed_text finish_or_mask(scan& pass) {
  return pass.finish().value_or(std::string{mask_text});
}

}  // namespace

const rules& rules::none() {
  static const rules empty;
  return empty;
}

result<redactor::changed_text> redactor::body(std::string_view bytes, std::string_view content_type,
                                              hidden_paths* hidden) const {
  if (!hides_anything()) return std::nullopt;
  scan::shared_state shared{*this, bytes.size(), hidden};
  scan pass{shared, bytes};
  return read_body(pass, {}, bytes, content_type).and_then([&] { return pass.finish(); });
}

result<redactor::changed_text> redactor::part(std::string_view name, std::string_view bytes,
                                              std::string_view content_type,
                                              hidden_paths* hidden) const {
  if (!hides_anything()) return std::nullopt;
  scan::shared_state shared{*this, bytes.size(), hidden};
  scan pass{shared, bytes};
  const field outside;
  const auto top = pass.top(outside);
  const auto here = pass.member(top, name, name_context::parameter);
  if (!here.hidden()) {
    return read_body(pass, here, bytes, content_type).and_then([&] { return pass.finish(); });
  }
  pass.hide(here, bytes, no_escapes);
  return pass.finish();
}

redactor::changed_text redactor::url(std::string_view text, hidden_paths* hidden) const {
  scan::shared_state shared{*this, text.size(), hidden};
  scan pass{shared, text};
  read_url(pass, {}, text);
  pass.nested({}, text.substr(0, text.find_first_of("?#")), path_escapes,
              [](scan& within, std::string_view path) { within.match_patterns({}, path); });
  return finish_or_mask(pass);
}

redactor::changed_text redactor::text(std::string_view content) const {
  scan::shared_state shared{*this, content.size(), nullptr};
  scan pass{shared, content};
  pass.value({}, content, no_escapes);
  return finish_or_mask(pass);
}

redactor::changed_text redactor::header(std::string_view name, std::string_view content) const {
  scan::shared_state shared{*this, content.size(), nullptr};
  scan pass{shared, content};
  const field outside;
  const auto here = pass.member(outside, name, name_context::parameter);
  if (here.hidden()) {
    pass.hide(here, content, no_escapes);
  } else {
    pass.value(here, content, no_escapes);
  }
  return finish_or_mask(pass);
}

bool redactor::hides(std::string_view name) const {
  scan::shared_state shared{*this, 0, nullptr};
  const scan pass{shared, {}};
  return pass.member(pass.top({}), name, name_context::parameter).hidden();
}

bool holds_credential(std::string_view name, std::string_view text, const credential_names& names) {
  if (!may_hold_fields(text) && text.find("eyJ") == std::string_view::npos) return false;
  const limits bounds;
  const redactor finder{rules::none(), &names, bounds};
  scan::shared_state shared{finder, text.size(), nullptr};
  // Many headers have parameters such as `code=5` that have nothing to do with a URL.
  shared.finds_bare_pairs = false;
  scan pass{shared, text};
  read_text(pass, {.name = name}, text);
  return finish_or_mask(pass).has_value();
}

}  // namespace eddy::redaction
