#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <boost/container/small_vector.hpp>

#include "core/value/value_meter.hpp"

namespace eddy::json {

/// One key or value of a `tape`.
class token {
 public:
  enum class kind : std::uint8_t {
    literal,  ///< `true`, `false` or `null`.
    number,
    plain_string,  ///< It can be written as it is, with the quotes that surround it in the text.
    other_string,  ///< Its escapes have been undone.
    array,
    object,
  };

  token() = default;
  static token scalar(kind type, std::size_t offset, std::size_t length) {
    return {type, offset, length, 0};
  }
  static token container(kind type, std::size_t count, std::size_t inside, std::size_t depth) {
    return {type, count, inside, depth};
  }

  kind type() const { return static_cast<kind>(bits_ & 7U); }
  bool is_container() const { return type() >= kind::array; }

  // For a scalar: where it is in the text. A string's quotes are left out.
  std::size_t offset() const { return first(); }
  std::size_t length() const { return second(); }

  // For a container: its items or members, and its levels of nesting.
  std::size_t count() const { return first(); }
  std::size_t depth() const { return (bits_ & 0xffffU) >> 3U; }

  /// Returns the token after this one and all that it contains.
  const token* next() const { return this + 1 + (is_container() ? second() : 0); }

 private:
  token(kind type, std::uint64_t first, std::uint64_t second, std::uint64_t depth)
      : bits_{(first << 40U) | (second << 16U) | (depth << 3U) | static_cast<unsigned>(type)} {}

  std::size_t first() const { return bits_ >> 40U; }
  std::size_t second() const { return (bits_ >> 16U) & 0xffffffU; }

  std::uint64_t bits_;
};

/// An array or object that is valid JSON, as a flat list of tokens in the order of its text.
///
/// Making a tape is several times cheaper than making values, and it can be written out directly.
struct tape {
  /// Reading a tape can take 13 times the memory of its text, so a larger text is read without one.
  static constexpr std::size_t max_bytes = std::size_t{4} << 20U;
  /// A thread keeps the buffers for a document of up to this size.
  static constexpr std::size_t small_bytes = std::size_t{64} << 10U;
  /// This many bytes may be read past the end of any token.
  static constexpr std::size_t padding = 64;

  metered_vector<token> tokens;
  /// The document from the offset `base` on, followed by the padding.
  std::string text;
  std::size_t base = 0;

  std::string_view text_of(token scalar) const {
    return {text.data() + (scalar.offset() - base), scalar.length()};
  }

  /// Returns a tape of its own for one of this tape's containers.
  tape copy_of(const token* container) const;

  struct key {
    /// The first eight bytes, in an order that compares as they do.
    std::uint64_t prefix;
    const token* name;
  };
  using key_stack = boost::container::small_vector<key, 64>;

  /// Appends the keys of `object` to `keys`, sorted, and with only the last of any that repeat. A
  /// key's value is the token after it.
  void sorted_keys(const token* object, key_stack& keys) const;
};

/// Returns the span of the text that the scalars inside `container` cover, as offsets.
std::pair<std::size_t, std::size_t> extent_of(const token* container);

/// Fills `out`, and returns true, if `text` is an array or object of at most `tape::max_bytes` and
/// `max_depth` levels. It also returns false for half of a surrogate pair.
bool read_tape(std::string_view text, std::size_t max_depth, tape& out);

}  // namespace eddy::json
