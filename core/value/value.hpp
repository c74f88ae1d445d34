#pragma once

#include <array>
#include <atomic>
#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "core/value/value_meter.hpp"

namespace eddy {

namespace json {
struct tape;
}  // namespace json

/// A time between the years 0 and 9999, and the UTC offset at which it is shown.
struct timestamp {
  std::int64_t seconds = 0;  ///< Since the Unix epoch.
  std::uint32_t nanoseconds = 0;
  std::int32_t offset_seconds = 0;
  /// Bloblang's index of the time zone that the offset comes from, or 0 for a fixed offset.
  std::uint16_t zone = 0;
  /// The name of a fixed offset, such as `CET`, padded with zeros. It may be empty.
  std::array<char, 4> abbreviation{};
};

/// A dynamically typed value: a JSON document, or anything else that metadata and mappings hold.
///
/// Values are copy-on-write: copying takes constant time, and copies may go to other threads. A
/// value is never NaN or infinite, nor nested deeper than `max_depth`, so it can always be written
/// as JSON. Trying to build such a value is a bug, and throws `std::logic_error`.
class value {
 public:
  enum class kind : std::uint8_t {
    null,
    boolean,
    integer,
    unsigned_integer,  ///< Only for numbers above the range of `integer`.
    real,
    numeral,  ///< A JSON number as it was written, such as `1.10`.
    string,
    bytes,
    timestamp,
    array,
    object,
  };

  class member;
  using array = metered_vector<value>;
  using object = metered_vector<member>;

  static constexpr std::size_t max_depth = 2048;

  value() = default;
  value(std::nullptr_t) {}
  template <std::same_as<bool> Bool>
  value(Bool truth) : kind_{kind::boolean} {
    store(truth);
  }
  template <std::signed_integral Integer>
  value(Integer number) : kind_{kind::integer} {
    store(std::int64_t{number});
  }
  template <std::unsigned_integral Integer>
    requires(!std::same_as<Integer, bool>)
  value(Integer number)
      : kind_{std::in_range<std::int64_t>(number) ? kind::integer : kind::unsigned_integer} {
    store(std::uint64_t{number});
  }
  value(double number);
  value(std::string_view text) : value{kind::string, text} {}
  value(const std::string& text) : value{kind::string, text} {}
  value(const char* text) : value{kind::string, text} {}
  value(timestamp moment);
  value(array items);
  /// The members may come in any order. If a key repeats, the last member wins.
  value(object members);

  /// The members must be sorted by key, and no key may repeat.
  static value from_sorted(object members);
  static value bytes(std::string_view data) { return {kind::bytes, data}; }
  /// `text` must be a JSON number. It becomes an integer if that would print as the same text.
  static value numeral(std::string_view text);

  /// An array whose items are built when they are first read. `memory` is what they will take, and
  /// is charged now.
  static value deferred(json::tape array, std::size_t memory);

  value(const value& other) noexcept {
    copy_bits(other);
    if (on_heap()) heap()->owners.fetch_add(1, std::memory_order_relaxed);
  }
  value(value&& other) noexcept {
    copy_bits(other);
    other.forget();
  }
  value& operator=(value other) noexcept {
    if (on_heap()) release();
    copy_bits(other);
    other.forget();
    return *this;
  }
  ~value() {
    if (on_heap()) release();
  }

  friend void swap(value& a, value& b) noexcept {
    value held;
    held.copy_bits(a);
    a.copy_bits(b);
    b.copy_bits(held);
    held.forget();
  }

  kind type() const { return kind_; }
  bool is_null() const { return kind_ == kind::null; }
  bool is_bool() const { return kind_ == kind::boolean; }
  bool is_number() const { return kind_ >= kind::integer && kind_ <= kind::numeral; }
  bool is_string() const { return kind_ == kind::string; }
  bool is_bytes() const { return kind_ == kind::bytes; }
  bool is_text() const { return is_string() || is_bytes(); }
  bool is_array() const { return kind_ == kind::array; }
  bool is_object() const { return kind_ == kind::object; }

  /// Whether this is a numeral that holds an integer too long for 64 bits.
  bool is_long_integer() const;

  // Each of these requires a value of its kind.
  bool as_bool() const { return load<bool>(); }
  std::int64_t as_integer() const { return load<std::int64_t>(); }
  std::uint64_t as_unsigned() const { return load<std::uint64_t>(); }
  double as_real() const { return load<double>(); }
  timestamp as_timestamp() const;

  /// Converts any kind of number, with rounding. Returns nullopt for other kinds, and for a numeral
  /// beyond a double's range.
  std::optional<double> to_double() const;

  // These views are empty for other kinds. They are valid until this value is changed, moved or
  // destroyed.
  /// The characters of a string, bytes or a numeral.
  std::string_view text() const;
  std::span<const value> items() const;
  /// Sorted by key.
  std::span<const member> members() const;
  const value* find(std::string_view key) const;

  /// Returns the tape of a `deferred` array that has not been changed. Otherwise null.
  const json::tape* tape() const;

  // These require an object.
  void set(std::string_view key, value content);
  void erase(std::string_view key);
  /// Moves the content out and leaves null under `key`. The caller can then change the content
  /// without a copy, and `set` it again.
  value take(std::string_view key);

  // These require an array, and an index within it.
  void set(std::size_t index, value item);
  void erase(std::size_t index);
  value take(std::size_t index);
  void push_back(value item);

  /// Returns the nesting depth, in constant time. Removing a part does not lower it.
  std::size_t depth() const { return on_heap() ? heap()->depth : 0; }

  /// Estimates the length as JSON, in constant time. A shared part counts each time it appears.
  std::size_t weight() const { return on_heap() ? heap()->weight : min_weight + length_; }

  /// Prefetches the contents of the next few `items`. There must be more than 16 items.
  static void prefetch(std::span<const value> items);

  /// Numbers compare by value across kinds. A string equals bytes with the same content.
  friend bool operator==(const value& a, const value& b);

 private:
  struct node {
    std::atomic<std::uint32_t> owners = 1;
    std::uint16_t depth = 0;
    /// Whether this is a `deferred_node`.
    bool deferred = false;
    std::size_t weight = min_weight;

    void include(const value& part);
  };
  struct array_node;
  struct deferred_node;
  struct object_node;

  static constexpr std::size_t min_weight = 4;
  static constexpr std::size_t inline_capacity = 22;
  static constexpr std::uint8_t heap_mark = 0xff;

  value(kind type, std::string_view text);

  template <class T>
  T load() const {
    T loaded;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
    std::memcpy(static_cast<void*>(&loaded), storage_, sizeof loaded);
    return loaded;
  }
  template <class T>
  void store(T stored) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
    std::memcpy(storage_, static_cast<const void*>(&stored), sizeof stored);
  }
  void copy_bits(const value& other) {
    std::memcpy(static_cast<void*>(this), static_cast<const void*>(&other), sizeof(value));
  }
  void forget() {
    length_ = 0;
    kind_ = kind::null;
  }

  bool on_heap() const { return length_ == heap_mark; }
  node* heap() const { return load<node*>(); }
  void own(node* fresh);
  void release() noexcept;
  std::span<const value> deferred_items() const;
  template <class Node>
  Node& unshared();

  alignas(std::int64_t) char storage_[inline_capacity] = {};
  /// The length of the text in `storage_`, or `heap_mark` if `storage_` holds a node's address.
  std::uint8_t length_ = 0;
  kind kind_ = kind::null;
};

class value::member {
 public:
  /// `key` must be a string.
  member(value key, value initial) : content{std::move(initial)}, key_{std::move(key)} {}

  std::string_view key() const { return key_.text(); }
  /// Returns the key as a value, which can be copied without copying its text.
  const value& name() const { return key_; }

  friend void swap(member& a, member& b) noexcept {
    swap(a.content, b.content);
    swap(a.key_, b.key_);
  }

  value content;

 private:
  value key_;
};

struct value::array_node : node {
  array parts;
};

struct value::object_node : node {
  object parts;
};

inline std::string_view value::text() const {
  if (!on_heap()) return {storage_, length_};
  if (kind_ >= kind::array) return {};
  // Long text follows its node in one allocation.
  return {reinterpret_cast<const char*>(heap() + 1), heap()->weight - min_weight};
}

inline std::span<const value> value::items() const {
  if (!is_array()) return {};
  if (heap()->deferred) [[unlikely]] {
    return deferred_items();
  }
  return static_cast<const array_node*>(heap())->parts;
}

inline std::span<const value::member> value::members() const {
  if (!is_object()) return {};
  return static_cast<const object_node*>(heap())->parts;
}

/// Converts a numeral to a double, unless that would round an integer or overflow. Returns any
/// other value unchanged.
value numeral_to_double(const value& number);

/// Orders two numbers of any kinds, without rounding integers.
std::partial_ordering compare_numbers(const value& a, const value& b);

/// Formats a value as interpolation does: strings and bytes raw, a timestamp as RFC 3339, and
/// anything else as JSON.
std::string to_text(const value& content);

}  // namespace eddy
