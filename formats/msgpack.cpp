// Debian's msgpack libraries need another Boost, and its libmpack garbles large negative integers.

#include "formats/msgpack.hpp"

#include <bit>
#include <cmath>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/value/json.hpp"
#include "formats/byte_reader.hpp"

namespace eddy::msgpack {
namespace {

/// A value's first byte. Where a type comes in several widths, this is its narrowest, and each
/// next code doubles the width.
enum code : std::uint8_t {
  fixmap = 0x80,
  fixarray = 0x90,
  fixstr = 0xa0,
  nil = 0xc0,
  no = 0xc2,
  yes = 0xc3,
  bin8 = 0xc4,
  ext8 = 0xc7,
  float32 = 0xca,
  float64 = 0xcb,
  uint8 = 0xcc,
  int8 = 0xd0,
  fixext1 = 0xd4,
  str8 = 0xd9,
  array16 = 0xdc,
  map16 = 0xde,
  negative_fixint = 0xe0,
};

constexpr unsigned timestamp_extension = 0xff;
/// The 8-byte timestamp has its nanoseconds above this many bits of seconds.
constexpr unsigned seconds_bits = 34;

class unpacker {
 public:
  unpacker(std::string_view bytes, std::size_t max_depth)
      : rest_{bytes}, max_depth_{std::min(max_depth, json::depth_ceiling)} {}

  value document() {
    auto whole = read(0);
    if (rest_.empty()) return whole;
    throw formats::read_error{fault::invalid, "invalid MessagePack: more follows the value"};
  }

  value read(std::size_t depth) {
    const auto head = static_cast<unsigned>(number(1));
    const auto width = [head](code narrowest) { return 1U << (head - narrowest); };
    if (head < fixmap || head >= negative_fixint) return static_cast<std::int8_t>(head);
    if (head < fixarray) return map(head - fixmap, depth + 1);
    if (head < fixstr) return array(head - fixarray, depth + 1);
    if (head < nil) return take(head - fixstr);
    if (head == nil) return nullptr;
    if (head < no) refuse("an unknown type");
    if (head < bin8) return head == yes;
    if (head < ext8) return value::bytes(take(number(width(bin8))));
    if (head < float32) return read_timestamp(number(width(ext8)));
    if (head == float32) return real(std::bit_cast<float>(static_cast<std::uint32_t>(number(4))));
    if (head == float64) return real(std::bit_cast<double>(number(8)));
    if (head < int8) return number(width(uint8));
    if (head < fixext1) return signed_number(width(int8));
    if (head < str8) return read_timestamp(width(fixext1));
    if (head < array16) return take(number(width(str8)));
    if (head < map16) return array(number(2 * width(array16)), depth + 1);
    return map(number(2 * width(map16)), depth + 1);
  }

 private:
  [[noreturn]] static void refuse(std::string_view cause) {
    throw formats::read_error{fault::invalid, fmt::format("invalid MessagePack: {}", cause)};
  }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) refuse("it is cut short");
    return take_front(rest_, count);
  }

  std::uint64_t number(unsigned size) {
    std::uint64_t read = 0;
    for (const char c : take(size)) read = read << 8U | static_cast<unsigned char>(c);
    return read;
  }

  std::int64_t signed_number(unsigned size) {
    const unsigned spare_bits = 64 - 8 * size;
    return static_cast<std::int64_t>(number(size) << spare_bits) >> spare_bits;
  }

  static value real(double number) {
    if (!std::isfinite(number)) refuse("a number is infinite or NaN");
    return number;
  }

  value read_timestamp(std::size_t size) {
    if (number(1) != timestamp_extension || (size != 4 && size != 8 && size != 12)) {
      refuse("an extension type that is not a timestamp");
    }
    auto nanoseconds = size == 12 ? number(4) : 0;
    auto seconds = number(size == 4 ? 4 : 8);
    if (size == 8) {
      nanoseconds = seconds >> seconds_bits;
      seconds -= nanoseconds << seconds_bits;
    }
    constexpr std::int64_t year_0 = -62'167'219'200;
    constexpr std::int64_t year_10000 = 253'402'300'800;
    const auto since_epoch = static_cast<std::int64_t>(seconds);
    if (since_epoch < year_0 || since_epoch >= year_10000 || nanoseconds >= 1'000'000'000) {
      refuse("a timestamp is out of range");
    }
    return timestamp{since_epoch, static_cast<std::uint32_t>(nanoseconds)};
  }

  void check_depth(std::size_t depth) const {
    if (depth <= max_depth_) return;
    refuse(fmt::format("it is nested deeper than limits.max_json_depth ({})", max_depth_));
  }

  value array(std::size_t count, std::size_t depth) {
    check_depth(depth);
    value::array items;
    while (items.size() < count) items.push_back(read(depth));
    return items;
  }

  value map(std::size_t count, std::size_t depth) {
    check_depth(depth);
    value::object members;
    while (members.size() < count) {
      const auto key = read(depth);
      if (key.is_array() || key.is_object()) refuse("a key is an array or a map");
      members.emplace_back(to_text(key), read(depth));
    }
    return members;
  }

  std::string_view rest_;
  std::size_t max_depth_;
};

class packer {
 public:
  std::string out;

  void add(const value& content) {
    switch (content.type()) {
      case value::kind::null:
        return add_bytes(nil, 1);
      case value::kind::boolean:
        return add_bytes(content.as_bool() ? yes : no, 1);
      case value::kind::integer:
        return add_integer(content.as_integer());
      case value::kind::unsigned_integer:
        return add_sized(uint8, 1, content.as_unsigned());
      case value::kind::real:
      case value::kind::numeral:
        return add_real(content);
      case value::kind::timestamp:
        return add_timestamp(content.as_timestamp());
      case value::kind::string:
        add_count(fixstr, 32, str8, 1, content.text().size());
        out += content.text();
        return;
      case value::kind::bytes:
        add_sized(bin8, 1, content.text().size());
        out += content.text();
        return;
      case value::kind::array:
        add_count(fixarray, 16, array16, 2, content.items().size());
        for (const auto& item : content.items()) add(item);
        return;
      case value::kind::object:
        add_count(fixmap, 16, map16, 2, content.members().size());
        for (const auto& member : content.members()) {
          add(member.name());
          add(member.content);
        }
    }
  }

 private:
  void add_bytes(std::uint64_t number, unsigned size) {
    while (size-- > 0) out += static_cast<char>(number >> (8 * size));
  }

  /// Writes `number` in the narrowest width that holds it. A signed number passes its `magnitude`.
  void add_sized(unsigned head, unsigned size, std::uint64_t number, std::uint64_t magnitude = 0) {
    for (; size < 8 && (magnitude != 0 ? magnitude : number) >> (8 * size) != 0; size *= 2) ++head;
    add_bytes(head, 1);
    add_bytes(number, size);
  }

  void add_count(code fixed, std::size_t fixed_room, code sized, unsigned size, std::size_t count) {
    if (count < fixed_room) return add_bytes(fixed + count, 1);
    add_sized(sized, size, count);
  }

  void add_integer(std::int64_t number) {
    const auto bits = static_cast<std::uint64_t>(number);
    if (number >= -32 && number < fixmap) return add_bytes(bits, 1);
    if (number >= 0) return add_sized(uint8, 1, bits);
    add_sized(int8, 1, bits, ~bits << 1U);
  }

  void add_real(const value& number) {
    const auto real = number.is_long_integer() ? std::nullopt : number.to_double();
    if (!real) throw formats::read_error{fault::invalid, "a number does not fit in 64 bits"};
    add_bytes(float64, 1);
    add_bytes(std::bit_cast<std::uint64_t>(*real), 8);
  }

  void add_timestamp(timestamp moment) {
    const auto seconds = static_cast<std::uint64_t>(moment.seconds);
    if (seconds >> seconds_bits != 0) {
      add_sized(ext8, 1, 12);
      add_bytes(timestamp_extension, 1);
      add_bytes(moment.nanoseconds, 4);
      return add_bytes(seconds, 8);
    }
    const auto packed = std::uint64_t{moment.nanoseconds} << seconds_bits | seconds;
    const bool wide = packed >> 32U != 0;
    add_bytes(fixext1 + (wide ? 3U : 2U), 1);
    add_bytes(timestamp_extension, 1);
    add_bytes(packed, wide ? 8 : 4);
  }
};

}  // namespace

result<value> parse(std::string_view bytes, std::size_t max_depth) {
  return formats::catching_read_errors([&] { return unpacker{bytes, max_depth}.document(); });
}

result<std::string> write(const value& document) {
  return formats::catching_read_errors([&] {
    packer whole;
    whole.add(document);
    return std::move(whole.out);
  });
}

}  // namespace eddy::msgpack
