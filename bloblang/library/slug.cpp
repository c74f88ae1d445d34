#include <algorithm>
#include <array>
#include <mutex>
#include <stdexcept>

#include <unicode/translit.h>

#include "bloblang/call.hpp"
#include "bloblang/format_failure.hpp"
#include "bloblang/library.hpp"
#include "bloblang/unicode.hpp"
#include "core/base/text.hpp"
#include "core/encoding/charset.hpp"
#include "core/encoding/utf8.hpp"

namespace eddy::bloblang {
namespace {

struct slug_language {
  /// The language's codes, with a space on both sides of each.
  std::string_view codes;
  std::string_view ampersand;
  std::string_view at_sign = "-";
  /// Lower-case letters with a transliteration of their own, each followed by that transliteration.
  std::u32string_view spellings;
};

constexpr auto slug_languages = std::to_array<slug_language>({
    {" en eng ", "and", "at"},
    {" bg bgr ", "-", "-", U"жzhйyхhцtsчchшshщshtъaьyюyuяya"},
    {" cs ces ", "a", "zavinac"},
    {" de deu ", "und", "an", U"äaeöoeüue"},
    {" es spa ", "y", "en"},
    {" fi fin ", "ja", "at"},
    {" fr fra ", "et", "arobase"},
    {" gr el ell ", "kai", "-", U"βvηiήiξxυyύyφfχch"},
    {" hu hun ", "-"},
    {" id idn ind ", "dan"},
    {" it ita ", "e", "chiocciola"},
    {" kz kk kaz ", "jane", "-", U"әaғgқqңnөoұu"},
    {" nb nob nn nno ", "og", "at", U"æaeøoeåaa"},
    {" nl nld ", "en", "at"},
    {" pl pol ", "i", "na"},
    {" ro rou ", "si"},
    {" sl slv ", "in", "-", U"đdz"},
    {" sv swe ", "och", "snabel a"},
    {" tr tur ", "ve", "et"},
});

fallible<prepared_ptr> prepare_language(const value& code) {
  const auto wanted = ' ' + ascii_lower(code.text()) + ' ';
  const auto* found = std::ranges::find_if(slug_languages, [&](const slug_language& one) {
    return one.codes.find(wanted) != std::string_view::npos;
  });
  return std::make_shared<slug_language>(found != slug_languages.end() ? *found
                                                                       : slug_languages.front());
}

/// Converts text to ASCII with ICU. Characters with no ASCII form stay as they are.
std::string transliterate(std::string_view text) {
  static std::mutex lock;
  static const std::unique_ptr<icu::Transliterator> to_ascii = [] {
    UErrorCode status = U_ZERO_ERROR;
    return std::unique_ptr<icu::Transliterator>{
        icu::Transliterator::createInstance("Any-Latin; Latin-ASCII", UTRANS_FORWARD, status)};
  }();
  if (!to_ascii) throw std::runtime_error{"ICU's transliteration data is not installed"};
  auto wide = icu::UnicodeString::fromUTF8({text.data(), static_cast<std::int32_t>(text.size())});
  const std::scoped_lock held{lock};
  to_ascii->transliterate(wide);
  std::string ascii;
  return wide.toUTF8String(ascii);
}

/// Returns a letter's ASCII form in the language, or nullopt to leave it to ICU.
std::optional<std::string> spelling_in(const slug_language& language, character letter) {
  // ICU would spell these with accents, and then drop the accents.
  static constexpr std::u32string_view cyrillic = U"ёioжzhйiхkhцtsчchшshщshchъ-ь-юiuяia";
  const auto is_foreign = [](char32_t code) { return code >= 0x80; };
  if (letter.code == '&') return std::string{language.ampersand};
  if (letter.code == '@') return std::string{language.at_sign};
  if (!is_foreign(letter.code)) return std::string{letter.text};
  const auto lower = to_lower(letter.code);
  for (const auto table : {language.spellings, cyrillic}) {
    const auto at = table.find(lower);
    if (at == std::u32string_view::npos || !is_foreign(lower)) continue;
    const auto rest = table.substr(at + 1);
    return std::string(rest.begin(), std::ranges::find_if(rest, is_foreign));
  }
  return std::nullopt;
}

std::string ascii_form(const call& c) {
  // ICU takes microseconds for each character, and longer in a long text.
  constexpr std::size_t longest_run = 256;
  constexpr std::size_t steps_per_byte = 50;
  const auto& language = c.prepared<slug_language>(0);
  std::string ascii;
  std::string foreign;
  const auto end_run = [&] {
    if (foreign.empty()) return;
    c.run().spend(foreign.size() * steps_per_byte);
    ascii += transliterate(std::exchange(foreign, {}));
  };
  for (const auto next : characters{c.text()}) {
    if (const auto own = spelling_in(language, next)) {
      end_run();
      ascii += *own;
    } else {
      utf8::append(foreign, next.code);
      if (foreign.size() >= longest_run) end_run();
    }
  }
  end_run();
  return ascii;
}

outcome slug(call& c) {
  if (const auto valid = check_utf8(c.text()); !valid) return format_failure(c, valid.error());
  std::string made;
  for (const char next : ascii_lower(ascii_form(c))) {
    if ((next >= 'a' && next <= 'z') || (next >= '0' && next <= '9') || next == '_') {
      made += next;
    } else if (next != '\'' && next != '"' && !made.ends_with('-')) {
      made += '-';
    }
  }
  made.erase(made.find_last_not_of("-_") + 1);
  return made.erase(0, made.find_first_not_of("-_"));
}

}  // namespace

void add_slug(library& to) {
  to.topic("Strings");
  to.method("slug", type::text,
            "The text in lower-case ASCII with dashes, for a URL. `lang` decides how `&`, `@` and "
            "some letters are written.")
      .takes({.name = "lang", .accepts = type::text, .fallback = "en", .prepare = prepare_language})
      .runs(slug);
}

}  // namespace eddy::bloblang
