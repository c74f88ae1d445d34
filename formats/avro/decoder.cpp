#include <bit>

#include "core/base/text.hpp"
#include "core/encoding/utf8.hpp"
#include "formats/avro/type.hpp"
#include "formats/byte_reader.hpp"
#include "formats/typed_numbers.hpp"
#include "formats/varint.hpp"

namespace eddy::avro {
namespace {

[[noreturn]] void bad_datum(std::string_view why, fault cause = fault::invalid) {
  throw formats::read_error{cause, concatenate({"the Avro data ", why})};
}

/// In Avro's JSON, each byte is the character with that number.
value as_characters(std::string_view bytes) {
  if (is_ascii(bytes)) return bytes;
  std::string text;
  for (const char byte : bytes) utf8::append(text, static_cast<unsigned char>(byte));
  return text;
}

class datum_reader {
 public:
  datum_reader(std::string_view bytes, unions style)
      : rest_{bytes}, style_{style}, steps_{max_steps(bytes.size())} {}

  value read_all(const type& root, std::size_t max_depth) {
    auto document = read(root, max_depth);
    if (!rest_.empty()) bad_datum("has bytes after its end");
    return document;
  }

 private:
  /// `room` is how many more levels the value may nest.
  value read(const type& wanted, std::size_t room) {
    // Nulls and empty records take no bytes, so the size alone does not bound the work.
    if (steps_-- == 0) bad_datum("holds too many values for its size", fault::too_large);
    switch (wanted.is) {
      case kind::null:
        return {};
      case kind::boolean: {
        const auto byte = formats::from_little_endian(take(1));
        if (byte > 1) bad_datum("has a boolean that is not 0 or 1");
        return byte == 1;
      }
      case kind::int32: {
        const auto number = read_long();
        if (!std::in_range<std::int32_t>(number)) bad_datum("has an int of over 32 bits");
        return number;
      }
      case kind::int64:
        return read_long();
      case kind::float32:
        return formats::from_float(
            std::bit_cast<float>(static_cast<std::uint32_t>(formats::from_little_endian(take(4)))));
      case kind::float64:
        return formats::from_double(std::bit_cast<double>(formats::from_little_endian(take(8))));
      case kind::string:
        return read_string();
      case kind::bytes:
        return as_characters(take(read_size()));
      case kind::fixed:
        return as_characters(take(wanted.size));
      case kind::enumeration:
        return wanted.symbols[read_index(wanted.symbols.size(), "has an unknown enum symbol")];
      case kind::array:
        return read_array(*wanted.parts.front(), inside(room));
      case kind::map:
        return read_map(*wanted.parts.front(), inside(room));
      case kind::record:
        return read_record(wanted, inside(room));
      case kind::one_of:
        break;
    }
    const auto& branch = *wanted.parts[read_index(wanted.parts.size(), "has an unknown branch")];
    if (style_ == unions::raw || branch.is == kind::null) return read(branch, room);
    value::object wrapper;
    wrapper.emplace_back(branch.label, read(branch, inside(room)));
    return wrapper;
  }

  static std::size_t inside(std::size_t room) {
    if (room == 0) bad_datum("is nested deeper than limits.max_json_depth");
    return room - 1;
  }

  value read_record(const type& record, std::size_t room) {
    value::object members;
    members.reserve(record.fields.size());
    for (const auto& one : record.fields) members.emplace_back(one.name, read(*one.content, room));
    return members;
  }

  value read_array(const type& item, std::size_t room) {
    value::array items;
    while (auto count = read_block()) {
      for (; count > 0; --count) items.push_back(read(item, room));
    }
    return items;
  }

  value read_map(const type& item, std::size_t room) {
    value::object members;
    while (auto count = read_block()) {
      for (; count > 0; --count) {
        auto key = read_string();
        members.emplace_back(std::move(key), read(item, room));
      }
    }
    return members;
  }

  /// Returns the number of items in the next block. A negative count is followed by a size.
  std::uint64_t read_block() {
    const auto count = read_long();
    if (count >= 0) return static_cast<std::uint64_t>(count);
    read_size();
    return 0 - static_cast<std::uint64_t>(count);
  }

  value read_string() {
    const auto text = take(read_size());
    if (!is_utf8(text)) bad_datum("has a string that is not UTF-8");
    return text;
  }

  std::size_t read_index(std::size_t count, std::string_view otherwise) {
    const auto index = static_cast<std::size_t>(read_long());
    if (index >= count) bad_datum(otherwise);
    return index;
  }

  std::size_t read_size() {
    const auto size = read_long();
    if (size < 0) bad_datum("has a negative length");
    return static_cast<std::size_t>(size);
  }

  std::int64_t read_long() {
    const auto number = formats::take_varint(rest_);
    if (!number) bad_datum(rest_.empty() ? "ends too soon" : "has a number of over 64 bits");
    return formats::from_zigzag(*number);
  }

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) bad_datum("ends too soon");
    return take_front(rest_, size);
  }

  std::string_view rest_;
  unions style_;
  std::size_t steps_;
};

}  // namespace

result<value> schema::decode(std::string_view bytes, unions style, std::size_t max_depth) const {
  return formats::catching_read_errors([&] {
    return datum_reader{bytes, style}.read_all(*root_, std::min(max_depth, value::max_depth / 2));
  });
}

}  // namespace eddy::avro
