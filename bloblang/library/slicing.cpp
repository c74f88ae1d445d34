#include <algorithm>

#include "bloblang/arithmetic.hpp"
#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "bloblang/syntax.hpp"
#include "bloblang/unicode.hpp"
#include "core/base/text.hpp"

namespace eddy::bloblang {
namespace {

constexpr auto sequence = type::text | type::array;

/// A uniform view of an array's items, a byte string's bytes, or a string's characters.
class elements {
 public:
  explicit elements(const value& whole) : whole_{whole} {
    if (!whole.is_string() || is_ascii(whole.text())) return;
    for (const auto next : characters{whole.text()}) wide_.push_back(next.text);
  }

  std::int64_t size() const {
    if (whole_.is_array()) return std::ssize(whole_.items());
    return wide_.empty() ? std::ssize(whole_.text()) : std::ssize(wide_);
  }

  value operator[](std::int64_t index) const {
    const auto at = static_cast<std::size_t>(index);
    if (whole_.is_array()) return whole_.items()[at];
    if (whole_.is_bytes()) return static_cast<unsigned char>(whole_.text()[at]);
    return text_at(at);
  }

  /// Returns the elements from `start` towards `end`, as a value of the same type.
  value slice(std::int64_t start, std::int64_t end, std::int64_t step = 1) const {
    value::array items;
    std::string text;
    for (auto at = start; step > 0 ? at < end : at > end; at += step) {
      if (whole_.is_array()) {
        items.push_back((*this)[at]);
      } else {
        text += text_at(static_cast<std::size_t>(at));
      }
    }
    if (whole_.is_array()) return items;
    return whole_.is_bytes() ? value::bytes(text) : text;
  }

 private:
  std::string_view text_at(std::size_t at) const {
    return wide_.empty() ? whole_.text().substr(at, 1) : wide_[at];
  }

  const value& whole_;
  /// The characters of a non-ASCII string. Empty for any other value.
  std::vector<std::string_view> wide_;
};

/// A negative position counts from the end.
std::int64_t resolve(std::int64_t position, std::int64_t size) {
  return position < 0 ? position + size : position;
}

outcome element_at(call& c) {
  if (!c[0].is_number()) return c.fail("an index must be a number; read a key with `.get()`");
  if (c.target().is_string()) c.run().spend_on(c.target());
  const elements all{c.target()};
  const auto index = resolve(truncated(c[0]).value_or(all.size()), all.size());
  if (index < 0 || index >= all.size()) return c.fail("the index is out of bounds", c[0]);
  return all[index];
}

outcome bracket_slice(call& c) {
  if (c.given(0) && c.given(1) && !c.given(2) && c.integer(0) > c.integer(1) &&
      (c.integer(0) < 0 || c.integer(1) >= 0)) {
    return c.fail("the slice's start is past its end");
  }
  if (c.given(2) && c.integer(2) == 0) return c.fail("the slice's step is 0");
  if (c.target().is_string()) c.run().spend_on(c.target());

  const elements all{c.target()};
  const auto size = all.size();
  const auto step = c.given(2) ? std::clamp(c.integer(2), -size - 1, size + 1) : 1;
  // Going backwards, the bounds lie one further left.
  const std::int64_t first = step > 0 ? 0 : -1;
  const auto last = first + size;
  const auto bound = [&](std::size_t index, std::int64_t otherwise) {
    return c.given(index) ? std::clamp(resolve(c.integer(index), size), first, last) : otherwise;
  };
  auto part = all.slice(bound(0, step > 0 ? first : last), bound(1, step > 0 ? last : first), step);
  c.run().spend_on(part);
  return part;
}

/// Returns the start of the character that contains the byte at `position`.
std::int64_t character_start(std::string_view text, std::int64_t position) {
  constexpr std::int64_t longest_tail = 3;
  for (auto at = position - 1; at >= std::max<std::int64_t>(position - longest_tail, 0); --at) {
    const auto earlier = first_character(text.substr(static_cast<std::size_t>(at)));
    if (at + std::ssize(earlier.text) > position) return at;
  }
  return position;
}

/// Implements `slice()`. Unlike `[a:b]`, it counts a string's bytes, but it never splits a
/// character.
outcome method_slice(call& c) {
  const auto size = c.target().is_array() ? std::ssize(c.items()) : std::ssize(c.text());
  auto low = std::max<std::int64_t>(resolve(c.integer(0), size), 0);
  auto high = c.given(1) ? std::clamp<std::int64_t>(resolve(c.integer(1), size), 0, size) : size;
  if (low > high || (c.given(1) && c.integer(1) > 0 && c.integer(0) >= c.integer(1))) {
    return c.fail("the slice's lower bound is not below its upper bound");
  }
  if (c.target().is_string()) {
    low = character_start(c.text(), low);
    high = character_start(c.text(), high);
  }
  auto part = c.target().is_array()
                  ? value::array(c.items().begin() + low, c.items().begin() + high)
                  : c.like_target({c.text().begin() + low, c.text().begin() + high});
  c.run().spend_on(part);
  return part;
}

/// Splits the target at the elements for which `is_separator` returns true.
template <class Test>
outcome split_elements(const call& c, Test is_separator) {
  const elements all{c.target()};
  array_builder runs{c.run()};
  std::int64_t start = 0;
  for (std::int64_t at = 0; at < all.size(); ++at) {
    outcome separates = is_separator(all[at]);
    if (separates.failed()) return separates;
    if (separates.is_true()) runs.add(all.slice(std::exchange(start, at + 1), at));
  }
  runs.add(all.slice(start, all.size()));
  return runs.finish();
}

outcome split(call& c) {
  if (c.target().is_array()) {
    return split_elements(c, [&](const value& item) { return equal(c.run(), c[0], item); });
  }
  if (!c[0].is_text()) return c.fail_type(type::text, c.outcome_of(0));
  array_builder pieces{c.run()};
  if (c.text(0).empty()) {
    for (const auto next : characters{c.text()}) pieces.add(c.like_target(next.text));
    return pieces.finish();
  }
  for (std::size_t start = 0;;) {
    const auto end = find_text(c.text(), c.text(0), start);
    pieces.add(c.like_target(c.text().substr(start, end - start)));
    if (end == std::string_view::npos) return pieces.finish();
    start = end + c.text(0).size();
  }
}

outcome contains(call& c) {
  if (c.target().is_text()) return find_text(c.text(), to_text(c[0])) != std::string_view::npos;
  const auto matches = [&](const value& item) { return equal(c.run(), c[0], item); };
  return std::ranges::any_of(c.items(), matches) ||
         std::ranges::any_of(c.members(), matches, &value::member::content);
}

}  // namespace

void add_slicing(library& to) {
  to.topic("Strings and arrays");
  to.method("length", sequence | type::object, "The number of bytes, items or keys.")
      .is(trait::constant_time)
      .runs([](call& c) -> outcome {
        return c.text().size() + c.items().size() + c.members().size();
      });
  to.method("contains", sequence | type::object, "Whether it has that text, item or value.")
      .takes("value", type::any)
      .runs(contains);
  to.method("index", sequence, "One item or byte. A negative index counts from the end.")
      .takes("index", type::integer)
      .is(trait::constant_time)
      .runs([](call& c) -> outcome {
        if (c.target().is_string()) return c.fail_type(type::array, c.target_outcome());
        return element_at(c);
      });
  to.method(syntax::index_method, sequence, "One item, byte or character.")
      .takes("index", type::any)  // Bento loads `x["key"]`, and fails only if it runs.
      .is(trait::unlisted, trait::constant_time)
      .runs(element_at);
  to.method("slice", sequence, "The items or bytes from `low` up to but not including `high`.")
      .takes("low", type::integer)
      .takes({.name = "high", .accepts = type::integer, .optional = true})
      .is(trait::constant_time)
      .runs(method_slice);
  to.method(syntax::slice_method, sequence, "Some of the items, bytes or characters.")
      .takes({.name = "start", .accepts = type::integer, .optional = true})
      .takes({.name = "end", .accepts = type::integer, .optional = true})
      .takes({.name = "step", .accepts = type::integer, .optional = true})
      .is(trait::unlisted, trait::constant_time)
      .runs(bracket_slice);
  to.method("split", sequence, "The pieces between delimiters.")
      .takes("delimiter", type::any)
      .runs(split);
  to.method("split_by", sequence, "The pieces between the characters or items that pass a test.")
      .takes("predicate", type::query)
      .runs([](call& c) {
        return split_elements(c, [&](const value& element) { return c.evaluate_on(0, element); });
      });
}

}  // namespace eddy::bloblang
