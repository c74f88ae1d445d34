#include <algorithm>
#include <array>

#include "bloblang/call.hpp"
#include "bloblang/format_failure.hpp"
#include "bloblang/library.hpp"
#include "bloblang/quoting.hpp"
#include "bloblang/unicode.hpp"
#include "core/base/text.hpp"
#include "core/encoding/charset.hpp"
#include "core/encoding/percent.hpp"
#include "core/encoding/utf8.hpp"

namespace eddy::bloblang {
namespace {

constexpr auto absent = std::string_view::npos;

template <char (*ChangeAscii)(char), char32_t (*Change)(char32_t)>
outcome change_case(call& c) {
  std::string changed{c.text()};
  for (char& letter : changed) letter = ChangeAscii(letter);
  if (is_ascii(changed)) return c.like_target(changed);
  if (const auto valid = check_utf8(c.text()); !valid) return format_failure(c, valid.error());
  std::string whole;
  whole.reserve(changed.size());
  for (std::string_view rest = changed; !rest.empty();) {
    const auto* wide = std::ranges::find_if(rest, [](char byte) { return (byte & 0x80) != 0; });
    whole += take_front(rest, static_cast<std::size_t>(wide - rest.begin()));
    if (!rest.empty()) utf8::append(whole, Change(utf8::take(rest)));
  }
  return c.like_target(whole);
}

/// Follows Unicode's word boundaries: `o'neil` and `foo_bar` are one word each, and `foo-bar` is
/// two.
outcome capitalize(call& c) {
  static constexpr std::u32string_view joiners = U"'.:\u00b7\u2018\u2019";
  if (const auto valid = check_utf8(c.text()); !valid) return format_failure(c, valid.error());
  std::string title;
  bool in_word = false;
  bool after_joiner = false;
  for (const auto next : characters{c.text()}) {
    utf8::append(title, in_word ? to_lower(next.code) : to_upper(next.code));
    const bool joiner = joiners.find(next.code) != absent;
    const bool combining = next.code >= 0x300 && next.code <= 0x36f;
    if (to_upper(next.code) != to_lower(next.code)) {
      in_word = true;
    } else if (joiner ? after_joiner
                      : !is_alphanumeric(next.code) && next.code != '_' && !combining) {
      in_word = false;
    }
    after_joiner = joiner;
  }
  return c.like_target(title);
}

outcome trim(call& c) {
  std::u32string cutset;
  for (const auto next : characters{c.text(0)}) cutset += next.code;
  std::ranges::sort(cutset);
  const auto unwanted = [&](char32_t code) {
    return c.given(0) ? std::ranges::binary_search(cutset, code) : is_space(code);
  };
  std::string_view kept;
  for (const auto next : characters{c.text()}) {
    if (!unwanted(next.code))
      kept = {kept.empty() ? next.text.begin() : kept.begin(), next.text.end()};
  }
  return c.like_target(kept);
}

/// An empty `old` matches before and after every character.
std::string replace_all(execution& run, std::string_view text, std::string_view old,
                        std::string_view replacement) {
  std::string replaced;
  std::size_t copied = 0;
  for (auto at = find_text(text, old); at != absent; at = find_text(text, old, at)) {
    replaced.append(text.substr(copied, at - copied)).append(replacement);
    run.check_size(replaced.size());
    copied = at + old.size();
    if (copied == text.size()) break;
    at = old.empty() ? at + first_character(text.substr(at)).text.size() : copied;
  }
  return replaced.append(text.substr(copied));
}

fallible<void> check_pairs(const call& c) {
  if (c[0].items().size() % 2 != 0 || !std::ranges::all_of(c[0].items(), &value::is_text)) {
    return refusal("values must be pairs of strings");
  }
  return {};
}

outcome replace_all_many(call& c) {
  auto replaced = c.take_target();
  const bool bytes = replaced.is_bytes();
  for (auto pairs = c[0].items(); !pairs.empty(); pairs = pairs.subspan(2)) {
    c.run().spend_on(replaced);
    replaced = replace_all(c.run(), replaced.text(), pairs[0].text(), pairs[1].text());
  }
  return bytes ? value::bytes(replaced.text()) : replaced;
}

outcome repeat(call& c) {
  const auto times = static_cast<std::size_t>(std::max<std::int64_t>(c.integer(0), 0));
  c.run().check_size(times, c.text().size());
  const auto length = times * c.text().size();
  std::string repeated;
  repeated.reserve(length);
  while (repeated.size() < length) repeated += c.text();
  return c.like_target(repeated);
}

outcome reverse(call& c) {
  std::string reversed{c.text().rbegin(), c.text().rend()};
  if (c.target().is_bytes()) return value::bytes(reversed);
  auto end = reversed.end();
  for (const auto next : characters{c.text()}) {
    end = std::ranges::copy_backward(next.text, end).out;
  }
  return reversed;
}

outcome escape_html(call& c) {
  static constexpr std::string_view special = "<>&'\"";
  static constexpr std::string_view entities[] = {"&lt;", "&gt;", "&amp;", "&#39;", "&#34;"};
  static constexpr auto is_special = [] {
    std::array<bool, 256> table{};
    for (const unsigned char one : special) table[one] = true;
    return table;
  }();
  std::string escaped;
  escaped.reserve(c.text().size());
  for (auto rest = c.text(); !rest.empty();) {
    const auto* next =
        std::ranges::find_if(rest, [](unsigned char one) { return is_special[one]; });
    escaped += take_front(rest, static_cast<std::size_t>(next - rest.begin()));
    if (!rest.empty()) escaped += entities[special.find(take_front(rest, 1))];
  }
  return escaped;
}

void add_searching(library& to) {
  to.method("has_prefix", type::text, "Whether the text starts with `value`.")
      .takes("value", type::text)
      .is(trait::constant_time)
      .runs([](call& c) -> outcome { return c.text().starts_with(c.text(0)); });
  to.method("has_suffix", type::text, "Whether the text ends with `value`.")
      .takes("value", type::text)
      .is(trait::constant_time)
      .runs([](call& c) -> outcome { return c.text().ends_with(c.text(0)); });
  to.method("index_of", type::text, "The byte offset at which `value` first appears, or -1.")
      .takes("value", type::text)
      .runs([](call& c) -> outcome {
        const auto at = find_text(c.text(), c.text(0));
        return at == absent ? value{-1} : value{at};
      });
}

void add_editing(library& to) {
  to.method("lowercase", type::text, "The text in lower case, one character for one.")
      .runs(change_case<ascii_lower, to_lower>);
  to.method("uppercase", type::text, "The text in upper case, one character for one: `ß` stays.")
      .runs(change_case<ascii_upper, to_upper>);
  to.method("capitalize", type::text, "Each word with a capital, and the rest in lower case.")
      .runs(capitalize);
  to.method("trim", type::text, "Without white space, or those characters, at either end.")
      .takes({.name = "cutset", .accepts = type::text, .optional = true})
      .runs(trim);
  to.method("trim_prefix", type::text, "Without that prefix, if it has it.")
      .takes("prefix", type::text)
      .runs([](call& c) -> outcome {
        if (!c.text().starts_with(c.text(0))) return c.take_target();
        return c.like_target(c.text().substr(c.text(0).size()));
      });
  to.method("trim_suffix", type::text, "Without that suffix, if it has it.")
      .takes("suffix", type::text)
      .runs([](call& c) -> outcome {
        if (!c.text().ends_with(c.text(0))) return c.take_target();
        return c.like_target(c.text().substr(0, c.text().size() - c.text(0).size()));
      });
  to.method("replace_all", type::text, "With each `old` replaced by `new`.")
      .takes("old", type::text)
      .takes("new", type::text)
      .runs([](call& c) -> outcome {
        return c.like_target(replace_all(c.run(), c.text(), c.text(0), c.text(1)));
      });
  to.alias("replace");
  to.method("replace_all_many", type::text, "`replace_all` for each pair of strings in turn.")
      .takes("values", type::array)
      .checks(check_pairs)
      .runs(replace_all_many);
  to.alias("replace_many");
  to.method("repeat", type::text, "The text that many times.")
      .takes("count", type::integer)
      .runs(repeat);
  to.method("reverse", type::text, "The characters, or the bytes, in reverse.").runs(reverse);
}

void add_escaping(library& to) {
  to.method("quote", type::text, "The text as a string literal of Go.")
      .runs([](call& c) -> outcome { return quote(c.text()); });
  to.method("unquote", type::text,
            "What a string literal of Go stands for. For JSON, use `parse_json`.")
      .runs([](call& c) -> outcome {
        if (const auto text = unquote(c.text())) return *text;
        return c.fail("the string is not a quoted literal", c.target());
      });
  to.method("escape_html", type::text, "With `<`, `>`, `&` and quotes as HTML entities.")
      .runs(escape_html);
  to.method("escape_url_query", type::text, "The text as one value of a URL's query.")
      .runs([](call& c) -> outcome {
        auto escaped = percent_encode(c.text(), " ");
        std::ranges::replace(escaped, ' ', '+');
        return escaped;
      });
  to.method("unescape_url_query", type::text, "What a value of a URL's query stands for.")
      .runs([](call& c) -> outcome {
        if (const auto text = query_decode(c.text())) return *text;
        return c.fail("the string has a malformed % escape", c.target());
      });
}

}  // namespace

void add_strings(library& to) {
  to.topic("Strings");
  add_searching(to);
  add_editing(to);
  add_escaping(to);
}

}  // namespace eddy::bloblang
