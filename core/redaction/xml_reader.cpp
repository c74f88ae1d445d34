#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/redaction/readers.hpp"

namespace eddy::redaction {
namespace {

/// Walks XML and reports both elements and attributes to a scan as fields. A null `field` means
/// that the content is inside a hidden element, and is only skipped.
class xml_reader {
 public:
  xml_reader(scan& pass, std::string_view text) : pass_{&pass}, all_{text}, rest_{text} {}

  bool document(const field& top) {
    for (skip_blanks(); !rest_.empty(); skip_blanks()) {
      if (rest_.front() != '<' || rest_.starts_with("</")) return false;
      if (!(skip("<!DOCTYPE") ? doctype() : markup(&top, true))) return false;
    }
    return true;
  }

  error failure() const {
    return {fault::invalid,
            fmt::format("the XML {} at byte {}", problem_, all_.size() - rest_.size() + 1)};
  }

 private:
  struct attribute {
    std::string_view name;
    std::string_view content;
    /// The whole attribute, with the white space before it.
    std::string_view whole;
  };

  static std::string_view local_part(std::string_view name) {
    return name.substr(name.rfind(':') + 1);
  }

  void skip_blanks() {
    while (!rest_.empty() && is_blank(rest_.front())) rest_.remove_prefix(1);
  }

  bool skip(std::string_view expected) {
    if (!expected.starts_with(rest_.substr(0, expected.size()))) return false;
    take_front(rest_, expected.size());
    return true;
  }

  /// Consumes the text up to and including `closer`. Returns the text before `closer`.
  std::string_view take_until(std::string_view closer) {
    const auto taken = take_front(rest_, find_text(rest_, closer));
    take_front(rest_, closer.size());
    return taken;
  }

  std::string_view take_name() { return take_front(rest_, rest_.find_first_of(" \t\r\n/>=<\"'")); }

  bool doctype() {
    if (rest_.substr(0, rest_.find('>')).find('[') == std::string_view::npos) {
      take_until(">");
      return true;
    }
    // An entity could hold the value of a hidden field.
    problem_ = "declares entities";
    return false;
  }

  bool markup(const field* parent, bool is_root) {
    constexpr auto unparsed = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"<!--", "-->"}, {"<![CDATA[", "]]>"}, {"<?", "?>"}});
    for (const auto& [opener, closer] : unparsed) {
      if (!skip(opener)) continue;
      const auto text = take_until(closer);
      if (parent != nullptr && opener != "<?") pass_->value(*parent, text, no_escapes);
      return true;
    }
    return element(parent, is_root);
  }

  /// Returns nullopt at the end of the tag, or where the tag is malformed.
  std::optional<attribute> take_attribute() {
    const auto* start = rest_.begin();
    skip_blanks();
    attribute found{.name = take_name()};
    skip_blanks();
    const bool assigned = !found.name.empty() && skip("=");
    skip_blanks();
    if (!assigned || !(rest_.starts_with('"') || rest_.starts_with('\''))) {
      if (!found.name.empty() && !rest_.empty()) rest_ = {found.name.begin(), rest_.end()};
      return std::nullopt;
    }
    found.content = take_until(take_front(rest_, 1));
    found.whole = {start, rest_.begin()};
    return found;
  }

  field enter(const field& parent, std::string_view name) const {
    auto here = pass_->member(parent, local_part(name), name_context::document);
    if (here.name.size() != name.size()) {
      here.listed |= pass_->member(parent, name, name_context::document).listed;
    }
    return here;
  }

  void read_attributes(const field& owner, std::string_view tag, bool hide_all) {
    xml_reader within{*pass_, tag};
    while (const auto one = within.take_attribute()) {
      if (one->name == "xmlns" || one->name.starts_with("xmlns:")) continue;
      const auto here = hide_all ? owner : enter(owner, one->name);
      if (!here.hidden()) {
        pass_->value(here, one->content, xml_attribute_escapes);
      } else if (pass_->removes(here)) {
        pass_->remove(here, one->whole);
      } else {
        pass_->hide(here, one->content, xml_attribute_escapes);
      }
    }
  }

  /// Reads up to the element's end tag.
  bool content(const field* here) {
    for (;;) {
      const auto text = take_front(rest_, rest_.find('<'));
      if (here != nullptr && !text.empty()) pass_->value(*here, text, xml_text_escapes);
      if (rest_.empty() || rest_.starts_with("</")) return true;
      if (!markup(here, false)) return false;
    }
  }

  bool element(const field* parent, bool is_root) {
    const scan::level depth{*pass_};
    if (depth.too_deep()) {
      problem_ = "is nested deeper than limits.max_json_depth";
      return false;
    }
    const auto* start = rest_.begin();
    rest_.remove_prefix(1);
    const auto name = take_name();
    if (name.empty() || name.front() == '!') return false;
    const auto* after_name = rest_.begin();
    while (take_attribute()) continue;
    const std::string_view tag{after_name, rest_.begin()};
    const bool empty = skip("/>");
    if (!empty && !skip(">")) return false;

    std::optional<field> here;
    if (parent != nullptr) here = enter(*parent, name);
    const bool shown = here && !here->hidden();
    // A path may leave out the root.
    const auto top = shown && is_root ? pass_->top(*here) : field{};
    const auto within = shown ? pass_->inside(is_root ? top : *here) : field{};
    if (shown) read_attributes(within, tag, false);

    const auto* after_tag = rest_.begin();
    if (!empty && !content(shown ? &within : nullptr)) return false;
    const std::string_view inner{after_tag, rest_.begin()};
    if (!empty && !(skip("</") && skip(name) && (skip_blanks(), skip(">")))) return false;
    if (!here || shown) return true;

    if (pass_->removes(*here) && !is_root) {
      pass_->remove(*here, {start, rest_.begin()});
    } else {
      hide_element(*here, tag, inner);
    }
    return true;
  }

  void hide_element(const field& here, std::string_view tag, std::string_view inner) {
    constexpr std::string_view opener = "<![CDATA[";
    constexpr std::string_view closer = "]]>";
    const bool is_cdata =
        inner.starts_with(opener) && find_text(inner, closer) == inner.size() - closer.size();
    // If the element holds text, its attributes only describe the value. Otherwise they are part of
    // the value, and are hidden too.
    const bool is_text = is_cdata || (inner.find('<') == std::string_view::npos &&
                                      !std::ranges::all_of(inner, is_blank));
    read_attributes(here, tag, !is_text);
    if (!is_cdata) return pass_->hide(here, inner, xml_text_escapes);
    inner.remove_suffix(closer.size());
    pass_->hide(here, inner.substr(opener.size()), no_escapes);
  }

  scan* pass_;
  std::string_view all_;
  std::string_view rest_;
  std::string_view problem_ = "is not valid";
};

}  // namespace

result<void> read_xml(scan& pass, const field& at, std::string_view text) {
  xml_reader reader{pass, text};
  if (!reader.document(pass.top(at))) return fail(reader.failure());
  return {};
}

}  // namespace eddy::redaction
