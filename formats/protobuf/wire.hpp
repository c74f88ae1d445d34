#pragma once

#include <cstdint>

#include <google/protobuf/descriptor.h>

#include "formats/protobuf.hpp"

/// What the decoder and the encoder share.
namespace eddy::protobuf {

namespace pb = google::protobuf;
using field_type = pb::FieldDescriptor;

enum class wire : std::uint8_t { varint = 0, fixed64 = 1, sized = 2, group = 3, fixed32 = 5 };

inline wire wire_of(const field_type& field) {
  switch (field.type()) {
    case field_type::TYPE_DOUBLE:
    case field_type::TYPE_FIXED64:
    case field_type::TYPE_SFIXED64:
      return wire::fixed64;
    case field_type::TYPE_FLOAT:
    case field_type::TYPE_FIXED32:
    case field_type::TYPE_SFIXED32:
      return wire::fixed32;
    case field_type::TYPE_STRING:
    case field_type::TYPE_BYTES:
    case field_type::TYPE_MESSAGE:
      return wire::sized;
    case field_type::TYPE_GROUP:
      return wire::group;
    default:
      return wire::varint;
  }
}

/// The well-known types that have a JSON form of their own.
enum class special : std::uint8_t {
  none,
  /// A wrapper, a Struct or a ListValue, which is written as its one field.
  one_field,
  json_value,
  timestamp,
  duration,
  field_mask,
  any,
};

inline special special_of(const pb::Descriptor& type) {
  // A schema's own type of such a name may have other fields.
  if (type.well_known_type() == pb::Descriptor::WELLKNOWNTYPE_UNSPECIFIED ||
      type.file()->pool() != pb::DescriptorPool::generated_pool()) {
    return special::none;
  }
  switch (type.well_known_type()) {
    case pb::Descriptor::WELLKNOWNTYPE_VALUE:
      return special::json_value;
    case pb::Descriptor::WELLKNOWNTYPE_TIMESTAMP:
      return special::timestamp;
    case pb::Descriptor::WELLKNOWNTYPE_DURATION:
      return special::duration;
    case pb::Descriptor::WELLKNOWNTYPE_FIELDMASK:
      return special::field_mask;
    case pb::Descriptor::WELLKNOWNTYPE_ANY:
      return special::any;
    default:
      return special::one_field;
  }
}

inline bool is_null_value(const field_type& field) {
  return field.enum_type() != nullptr &&
         field.enum_type()->full_name() == "google.protobuf.NullValue";
}

/// Returns the type that the URL in an Any names, or null.
inline const pb::Descriptor* type_at(const pb::DescriptorPool& pool, std::string_view url) {
  return pool.FindMessageTypeByName(std::string{url.substr(url.rfind('/') + 1)});
}

inline constexpr std::int64_t first_second = -62'135'596'800;  ///< Of the year 1.
inline constexpr std::int64_t last_second = 253'402'300'799;   ///< Of the year 9999.
inline constexpr std::int64_t max_duration_seconds = 315'576'000'000;

/// As in other implementations, messages may nest this deep.
inline constexpr std::size_t max_nesting = 100;

}  // namespace eddy::protobuf
