#include <algorithm>
#include <bit>

#include <google/protobuf/util/field_mask_util.h>
#include <google/protobuf/util/time_util.h>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "core/encoding/utf8.hpp"
#include "formats/protobuf/wire.hpp"
#include "formats/typed_numbers.hpp"
#include "formats/varint.hpp"

namespace eddy::protobuf {
namespace {

/// Thrown for a document that does not fit. `key` comes from the message, so it is not logged.
[[noreturn]] void mismatch(const std::string& place, std::string_view why,
                           std::string_view key = {}) {
  const auto summary = concatenate({"the message does not fit the Protobuf schema: ", place, why});
  throw error{fault::invalid, summary,
              key.empty() ? "" : concatenate({summary, ": ", utf8::prefix(key, 100)})};
}

/// Protobuf's JSON allows each number in quotes too.
template <class Integer>
std::optional<Integer> integer_in(const value& given) {
  if (given.is_string()) return number_from<Integer>(given.text());
  if (given.type() == value::kind::unsigned_integer) return number_from<Integer>(to_text(given));
  const auto number = formats::to_integer(given);
  if (!number || !std::in_range<Integer>(*number)) return std::nullopt;
  return static_cast<Integer>(*number);
}

template <class Integer>
std::optional<std::uint64_t> integer_bits(const value& given, bool zigzag = false) {
  const auto number = integer_in<Integer>(given);
  if (!number) return std::nullopt;
  return zigzag ? formats::to_zigzag(static_cast<std::int64_t>(*number))
                : static_cast<std::uint64_t>(*number);
}

value unquoted(const value& given) {
  const auto number = given.is_string() ? number_from<double>(given.text()) : std::nullopt;
  return number ? value{*number} : given;
}

/// Returns what a field that is not `wire::sized` has on the wire, or nothing for a mismatch.
std::optional<std::uint64_t> bits_of(const field_type& field, const value& given) {
  switch (field.cpp_type()) {
    case field_type::CPPTYPE_BOOL:
      return given.is_bool() ? std::optional<std::uint64_t>{given.as_bool()} : std::nullopt;
    case field_type::CPPTYPE_INT32:
      return integer_bits<std::int32_t>(given, field.type() == field_type::TYPE_SINT32);
    case field_type::CPPTYPE_INT64:
      return integer_bits<std::int64_t>(given, field.type() == field_type::TYPE_SINT64);
    case field_type::CPPTYPE_UINT32:
      return integer_bits<std::uint32_t>(given);
    case field_type::CPPTYPE_UINT64:
      return integer_bits<std::uint64_t>(given);
    case field_type::CPPTYPE_FLOAT: {
      const auto number = formats::to_float(unquoted(given));
      if (number) return std::bit_cast<std::uint32_t>(*number);
      return std::nullopt;
    }
    case field_type::CPPTYPE_DOUBLE: {
      const auto number = formats::to_double(unquoted(given));
      if (number) return std::bit_cast<std::uint64_t>(*number);
      return std::nullopt;
    }
    case field_type::CPPTYPE_ENUM: {
      if (given.is_null() && is_null_value(field)) return 0;
      if (!given.is_string()) return integer_bits<std::int32_t>(given);
      const auto* known = field.enum_type()->FindValueByName(std::string{given.text()});
      if (known != nullptr) return static_cast<std::uint64_t>(std::int64_t{known->number()});
      return std::nullopt;
    }
    default:
      return std::nullopt;
  }
}

const field_type* field_named(const pb::Descriptor& type, std::string_view key) {
  for (int i = 0; i < type.field_count(); ++i) {
    if (type.field(i)->json_name() == key) return type.field(i);
  }
  return type.FindFieldByName(std::string{key});
}

/// Whether null is a value of this field. For any other field, it means that the field is not set.
bool takes_null(const field_type& field) {
  const auto* type = field.message_type();
  return !field.is_repeated() &&
         (type != nullptr ? special_of(*type) == special::json_value : is_null_value(field));
}

/// Returns the field of google.protobuf.Value that holds `given`.
const char* kind_of(const value& given) {
  if (given.is_null()) return "null_value";
  if (given.is_bool()) return "bool_value";
  if (given.is_number()) return "number_value";
  if (given.is_array()) return "list_value";
  return given.is_object() ? "struct_value" : "string_value";
}

/// Reads a duration such as `-1.5s`. libprotobuf's own parser ignores some trailing text.
std::optional<pb::Duration> duration_in(std::string_view text) {
  if (!text.ends_with('s')) return std::nullopt;
  text.remove_suffix(1);
  const int sign = text.starts_with('-') ? -1 : 1;
  if (sign < 0) text.remove_prefix(1);
  const auto seconds = number_from<std::uint64_t>(take_front(text, text.find('.')));
  constexpr std::size_t digits = 9;
  std::string fraction{text.substr(text.empty() ? 0 : 1)};
  if (!seconds || *seconds > max_duration_seconds || fraction.size() > digits) return std::nullopt;
  fraction.resize(digits, '0');
  const auto nanos = number_from<std::uint32_t>(fraction);
  if (!nanos) return std::nullopt;
  pb::Duration made;
  made.set_seconds(sign * static_cast<std::int64_t>(*seconds));
  made.set_nanos(sign * static_cast<std::int32_t>(*nanos));
  return made;
}

/// Returns a well-known type that is a string in JSON in its wire format.
std::optional<std::string> from_string(special form, const value& given) {
  if (!given.is_string() && given.type() != value::kind::timestamp) return std::nullopt;
  const auto text = to_text(given);
  // libprotobuf's memory is not metered, and a field mask grows many times when it is parsed.
  constexpr std::size_t max_size = std::size_t{64} << 10U;
  if (text.size() > max_size || !is_ascii(text)) return std::nullopt;
  if (form == special::duration) {
    const auto length = duration_in(text);
    return length ? std::optional{length->SerializeAsString()} : std::nullopt;
  }
  if (form == special::field_mask) {
    pb::FieldMask mask;
    if (!pb::util::FieldMaskUtil::FromJsonString(text, &mask)) return std::nullopt;
    return mask.SerializeAsString();
  }
  pb::Timestamp time;
  const bool valid = pb::util::TimeUtil::FromString(text, &time) &&
                     time.seconds() >= first_second && time.seconds() <= last_second;
  return valid ? std::optional{time.SerializeAsString()} : std::nullopt;
}

class wire_writer {
 public:
  wire_writer(const pb::DescriptorPool& pool, bool discard_unknown, std::string& out)
      : pool_{pool}, discard_unknown_{discard_unknown}, out_{out} {}

  void write(const pb::Descriptor& type, const value& given, std::size_t depth) {
    if (depth > max_nesting) mismatch(type.full_name(), " is nested too deeply");
    const auto form = special_of(type);
    if (form == special::one_field) return write_field(*type.field(0), given, depth);
    if (form == special::json_value) {
      return write_field(*type.FindFieldByName(kind_of(given)), given, depth);
    }
    if (form == special::none || form == special::any) {
      if (!given.is_object()) mismatch(type.full_name(), " must be an object");
      return form == special::any ? write_any(type, given, depth)
                                  : write_members(type, given, depth);
    }
    const auto bytes = from_string(form, given);
    if (!bytes) mismatch(type.full_name(), " is not valid");
    out_ += *bytes;
  }

 private:
  struct entry {
    const field_type* field;
    const value* given;
  };

  void write_members(const pb::Descriptor& type, const value& given, std::size_t depth) {
    std::vector<entry> set;
    set.reserve(std::min(given.members().size(), static_cast<std::size_t>(type.field_count())));
    for (const auto& member : given.members()) {
      const auto* field = field_named(type, member.key());
      if (field == nullptr && !discard_unknown_) {
        mismatch(type.full_name(), " has no such field", member.key());
      }
      if (field == nullptr || (member.content.is_null() && !takes_null(*field))) continue;
      if (!discards(*field, member.content)) set.push_back({field, &member.content});
    }
    std::ranges::sort(set, {}, [](const entry& one) { return one.field->number(); });
    check_presence(type, set);
    for (const auto& one : set) write_field(*one.field, *one.given, depth);
  }

  /// Whether `given` is an enum's unknown name that is to be left out.
  bool discards(const field_type& field, const value& given) const {
    return discard_unknown_ && field.enum_type() != nullptr && given.is_string() &&
           !bits_of(field, given);
  }

  static void check_presence(const pb::Descriptor& type, std::span<const entry> set) {
    if (const auto twice = std::ranges::adjacent_find(set, {}, &entry::field); twice != set.end()) {
      mismatch(twice->field->full_name(), " is set under both of its names");
    }
    for (int i = 0; i < type.real_oneof_decl_count(); ++i) {
      const auto* choice = type.oneof_decl(i);
      const auto in_it = [&](const entry& one) { return one.field->containing_oneof() == choice; };
      if (std::ranges::count_if(set, in_it) > 1) {
        mismatch(choice->full_name(), " is a oneof with several fields set");
      }
    }
    for (int i = 0; i < type.field_count(); ++i) {
      const auto* field = type.field(i);
      if (field->is_required() && std::ranges::count(set, field, &entry::field) == 0) {
        mismatch(field->full_name(), " is required");
      }
    }
  }

  void write_any(const pb::Descriptor& type, value given, std::size_t depth) {
    if (given.members().empty()) return;
    const auto* url = given.find("@type");
    const auto* inner = url != nullptr ? type_at(pool_, url->text()) : nullptr;
    if (inner == nullptr) mismatch(type.full_name(), " needs a @type that the schema has");
    write_one(*type.field(0), *url, depth);
    given.erase("@type");
    const auto* content = special_of(*inner) == special::none ? &given : given.find("value");
    if (content == nullptr) mismatch(type.full_name(), " needs a value");
    write_sized(*type.field(1), [&] { write(*inner, *content, depth + 1); });
  }

  void write_field(const field_type& field, const value& given, std::size_t depth) {
    if (field.is_map()) return write_map(field, given, depth);
    if (!field.is_repeated()) return write_one(field, given, depth, !field.has_presence());
    if (!given.is_array()) mismatch(field.full_name(), " must be an array");
    const auto write_items = [&] {
      for (const auto& item : given.items()) {
        if (discards(field, item)) continue;
        field.is_packed() ? write_bits(field, checked_bits(field, item))
                          : write_one(field, item, depth);
      }
    };
    field.is_packed() && !given.items().empty() ? write_sized(field, write_items) : write_items();
  }

  void write_map(const field_type& field, const value& given, std::size_t depth) {
    if (!given.is_object()) mismatch(field.full_name(), " must be an object");
    const auto& key = *field.message_type()->field(0);
    const auto& content = *field.message_type()->field(1);
    for (const auto& member : given.members()) {
      if (discards(content, member.content)) continue;
      const bool is_truth = key.type() == field_type::TYPE_BOOL &&
                            (member.key() == "true" || member.key() == "false");
      write_sized(field, [&] {
        write_one(key, is_truth ? value{member.key() == "true"} : member.name(), depth);
        write_one(content, member.content, depth);
      });
    }
  }

  void write_one(const field_type& field, const value& given, std::size_t depth,
                 bool omits_zero = false) {
    if (field.type() == field_type::TYPE_MESSAGE) {
      write_sized(field, [&] { write(*field.message_type(), given, depth + 1); });
    } else if (wire_of(field) == wire::sized) {
      std::string converted;
      const auto bytes = checked_bytes(field, given, converted);
      if (omits_zero && bytes.empty()) return;
      write_tag(field, wire::sized);
      formats::append_varint(out_, bytes.size());
      out_ += bytes;
    } else if (const auto bits = checked_bits(field, given); bits != 0 || !omits_zero) {
      write_tag(field, wire_of(field));
      write_bits(field, bits);
    }
  }

  [[noreturn]] static void wrong_type(const field_type& field) {
    mismatch(field.full_name(), concatenate({" is not a valid ", field.type_name()}));
  }

  static std::uint64_t checked_bits(const field_type& field, const value& given) {
    const auto bits = bits_of(field, given);
    if (!bits) wrong_type(field);
    return *bits;
  }

  /// The result may be a view of `converted`.
  static std::string_view checked_bytes(const field_type& field, const value& given,
                                        std::string& converted) {
    if (field.type() == field_type::TYPE_STRING) {
      if (given.type() == value::kind::timestamp) return converted = to_text(given);
      if (!given.is_text() || !is_utf8(given.text())) wrong_type(field);
      return given.text();
    }
    if (given.is_bytes()) return given.text();
    auto bytes = given.is_string() ? base64_decode(given.text()) : std::nullopt;
    if (!bytes) wrong_type(field);
    return converted = std::move(*bytes);
  }

  void write_tag(const field_type& field, wire form) {
    formats::append_varint(
        out_, (static_cast<std::uint64_t>(field.number()) << 3U) | static_cast<unsigned>(form));
  }

  void write_bits(const field_type& field, std::uint64_t bits) {
    const auto form = wire_of(field);
    if (form == wire::varint) return formats::append_varint(out_, bits);
    formats::append_little_endian(out_, bits, form == wire::fixed32 ? 4 : 8);
  }

  template <class Function>
  void write_sized(const field_type& field, Function write_content) {
    write_tag(field, wire::sized);
    const auto start = out_.size();
    write_content();
    std::string size;
    formats::append_varint(size, out_.size() - start);
    out_.insert(start, size);
  }

  const pb::DescriptorPool& pool_;
  bool discard_unknown_;
  std::string& out_;
};

}  // namespace

result<void> message_type::encode(const value& document, bool discard_unknown,
                                  std::string& out) const {
  try {
    wire_writer{*pool_, discard_unknown, out}.write(*type_, document, 0);
    return {};
  } catch (const error& cause) {
    return fail(cause);
  }
}

}  // namespace eddy::protobuf
