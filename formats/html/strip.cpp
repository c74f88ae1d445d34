// This works on tokens. A parser that builds a tree would move text about, as out of a table, and
// takes quadratic time on deep nesting.

#include <algorithm>
#include <array>
#include <cctype>

#include "core/base/text.hpp"
#include "formats/html.hpp"
#include "formats/html/references.hpp"

namespace eddy::html {
namespace {

constexpr std::string_view blanks = " \t\r\n\f";

// Each list has a space on both sides of every name.
constexpr std::string_view hidden_elements =
    " frame frameset iframe noembed noframes noscript nostyle object script style title ";
constexpr std::string_view raw_text_elements =
    " iframe noembed noframes noscript plaintext script style textarea title xmp ";
constexpr std::string_view harmless_elements =
    " abbr acronym address article aside audio b bdi blockquote body br button canvas caption "
    "center cite code col colgroup datalist dd del details dfn div dl dt em fieldset figcaption "
    "figure footer h1 h2 h3 h4 h5 h6 head header hgroup hr html i ins kbd li mark marquee nav ol "
    "optgroup option p picture pre q rp rt ruby s samp section select small span strike strong sub "
    "summary sup svg table tbody td textarea tfoot th thead time title tr tt u ul var video wbr ";

bool is_listed(std::string_view list, const std::string& name) {
  return list.find(' ' + name + ' ') != std::string_view::npos;
}

class stripper {
 public:
  stripper(std::string_view text, std::span<const std::string> kept) : rest_{text}, names_{text} {
    for (const auto& name : kept) {
      auto lower = ascii_lower(name);
      if (is_listed(harmless_elements, lower) && !is_listed(kept_, lower)) kept_ += lower + ' ';
    }
  }

  std::string run() {
    while (!rest_.empty()) {
      add_text(take(markup_start()), true);
      if (rest_.starts_with("<!--")) {
        skip_comment();
      } else if (letter_at(1) || (rest_.starts_with("</") && letter_at(2))) {
        read_tag();
      } else {
        take(std::min(rest_.find('>'), rest_.size()) + 1);
      }
    }
    return std::move(out_);
  }

 private:
  std::string_view take(std::size_t count) { return take_front(rest_, count); }

  bool letter_at(std::size_t index) const {
    return index < rest_.size() && std::isalpha(static_cast<unsigned char>(rest_[index])) != 0;
  }

  std::size_t markup_start() const {
    for (auto at = rest_.find('<'); at != std::string_view::npos; at = rest_.find('<', at + 1)) {
      const auto next = rest_.substr(at + 1, 2);
      if (letter_at(at + 1) || next.starts_with('!') || next.starts_with('?') ||
          (next.starts_with('/') && next.size() == 2)) {
        return at;
      }
    }
    return rest_.size();
  }

  void skip_comment() {
    for (auto at = rest_.find('>'); at != std::string_view::npos; at = rest_.find('>', at + 1)) {
      const auto before = rest_.substr(0, at);
      if (before.ends_with("--") || before.substr(4).ends_with("--!")) {
        take(at + 1);
        return;
      }
    }
    rest_ = {};
  }

  /// Returns false if the text ends inside the tag.
  bool skip_attributes(bool& self_closing) {
    for (bool named = false; !rest_.empty();) {
      const char c = take(1)[0];
      if (c == '>') return true;
      self_closing = c == '/';
      if (c != '=' || !named) {
        if (blanks.find(c) == std::string_view::npos) named = c != '/';
        continue;
      }
      named = false;
      take(rest_.find_first_not_of(blanks));
      if (rest_.starts_with('"') || rest_.starts_with('\'')) {
        take(std::min(rest_.find(rest_[0], 1), rest_.size()) + 1);
      } else {
        take(rest_.find_first_of(" \t\r\n\f>"));
      }
    }
    return false;
  }

  void read_tag() {
    const bool closes = take(rest_.starts_with("</") ? 2 : 1).size() == 2;
    const auto name = ascii_lower(take(rest_.find_first_of(" \t\r\n\f/>")));
    bool self_closing = false;
    if (!skip_attributes(self_closing)) return;

    if (is_listed(kept_, name)) {
      if (hidden_ == 0) {
        out_.append(closes ? "</" : "<").append(name).append(self_closing && !closes ? "/>" : ">");
      }
    } else if (is_listed(hidden_elements, name)) {
      if (closes && hidden_ > 0) --hidden_;
      if (!closes && !self_closing && name != "frame") ++hidden_;
    }
    if (!closes && is_listed(raw_text_elements, name)) {
      const auto content = take(name == "plaintext" ? rest_.size() : end_tag_start(name));
      add_text(content, name == "textarea" || name == "title");
    }
  }

  std::size_t end_tag_start(const std::string& name) const {
    for (auto at = rest_.find("</"); at != std::string_view::npos; at = rest_.find("</", at + 2)) {
      const auto tag = rest_.substr(at + 2, name.size() + 1);
      if (tag.find_first_of(" \t\r\n\f/>") == name.size() &&
          equal_ignoring_case(tag.substr(0, name.size()), name)) {
        return at;
      }
    }
    return rest_.size();
  }

  void add_text(std::string_view text, bool has_references) {
    while (hidden_ == 0 && !text.empty()) {
      const auto line = text.substr(0, text.find('\r'));
      add_escaped(has_references ? names_.decode(line) : std::string{line});
      text.remove_prefix(line.size());
      if (text.empty()) break;
      text.remove_prefix(1);
      if (!text.starts_with('\n')) out_ += '\n';
    }
  }

  void add_escaped(std::string_view text) {
    constexpr std::string_view special = "&<>\"'\r";
    constexpr std::array<std::string_view, 6> escapes{"&amp;", "&lt;",  "&gt;",
                                                      "&#34;", "&#39;", "&#13;"};
    for (const char c : text) {
      if (const auto index = special.find(c); index != std::string_view::npos) {
        out_ += escapes[index];
      } else {
        out_ += c;
      }
    }
  }

  std::string_view rest_;
  references names_;
  std::string kept_ = " ";
  /// How many open elements hide their content.
  std::size_t hidden_ = 0;
  std::string out_;
};

}  // namespace

std::string strip(std::string_view text, std::span<const std::string> kept) {
  return stripper{text, kept}.run();
}

}  // namespace eddy::html
