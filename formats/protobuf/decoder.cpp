#include <algorithm>
#include <bit>

#include <google/protobuf/util/field_mask_util.h>
#include <google/protobuf/util/time_util.h>

#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "formats/byte_reader.hpp"
#include "formats/protobuf/wire.hpp"
#include "formats/typed_numbers.hpp"
#include "formats/varint.hpp"

namespace eddy::protobuf {
namespace {

[[noreturn]] void bad_data(std::string_view why, std::string_view subject = {}) {
  throw formats::read_error{fault::invalid, concatenate({"the Protobuf data ", why, subject})};
}

/// One tag on the wire, with what follows it.
struct occurrence {
  const field_type* field = nullptr;
  wire form = wire::varint;
  std::size_t position = 0;
  std::uint64_t number = 0;
  std::string_view bytes;
};
using occurrences = std::span<const occurrence>;

std::uint64_t take_number(std::string_view& rest) {
  const auto number = formats::take_varint(rest);
  if (!number) bad_data(rest.empty() ? "ends too soon" : "has a number of over 64 bits");
  return *number;
}

std::string_view take_bytes(std::string_view& rest, std::uint64_t size) {
  if (size > rest.size()) bad_data("ends too soon");
  return take_front(rest, size);
}

occurrence take_content(std::string_view& rest, const field_type* field, wire form) {
  occurrence found{field, form};
  if (form == wire::varint) {
    found.number = take_number(rest);
  } else if (form == wire::sized) {
    found.bytes = take_bytes(rest, take_number(rest));
  } else if (form == wire::fixed32 || form == wire::fixed64) {
    found.number = formats::from_little_endian(take_bytes(rest, form == wire::fixed32 ? 4 : 8));
  } else {
    bad_data(form == wire::group ? "has a group, which is not supported" : "has a bad wire type");
  }
  return found;
}

/// The known fields of one message on the wire.
class wire_message {
 public:
  wire_message(const pb::Descriptor& type, std::string_view bytes) {
    all_.reserve(std::min(bytes.size() / 2, static_cast<std::size_t>(type.field_count())));
    while (!bytes.empty()) {
      const auto tag = take_number(bytes);
      if (tag < 8 || !std::in_range<std::uint32_t>(tag)) bad_data("has a bad field number");
      const auto* field = type.FindFieldByNumber(static_cast<int>(tag >> 3U));
      auto found = take_content(bytes, field, static_cast<wire>(tag & 7U));
      if (field == nullptr) continue;
      if (found.form != wire_of(*field) && (found.form != wire::sized || !field->is_packable())) {
        bad_data("has the wrong wire type for ", field->full_name());
      }
      found.position = all_.size() + 1;
      all_.push_back(found);
    }
    const auto order = [](const occurrence& one) { return std::pair{one.field, one.position}; };
    if (!std::ranges::is_sorted(all_, {}, order)) std::ranges::sort(all_, {}, order);
  }

  /// Setting one field of a oneof clears the others.
  occurrences of(const field_type& field) const {
    auto own = every(field);
    const auto* choice = own.empty() ? nullptr : field.real_containing_oneof();
    for (int i = 0; choice != nullptr && i < choice->field_count(); ++i) {
      const auto other = choice->field(i) == &field ? occurrences{} : every(*choice->field(i));
      while (!other.empty() && !own.empty() && own.front().position < other.back().position) {
        own = own.subspan(1);
      }
    }
    return own;
  }

  /// For a scalar: the occurrence that counts, or else its zero.
  occurrence last(const field_type& field) const {
    const auto own = every(field);
    return own.empty() ? occurrence{&field} : own.back();
  }

 private:
  occurrences every(const field_type& field) const {
    const auto found = std::ranges::equal_range(all_, &field, {}, &occurrence::field);
    return {found.begin(), found.end()};
  }

  metered_vector<occurrence> all_;
};

value scalar_of(const occurrence& found) {
  const auto& field = *found.field;
  const auto low = static_cast<std::uint32_t>(found.number);
  switch (field.type()) {
    case field_type::TYPE_BOOL:
      return found.number != 0;
    case field_type::TYPE_INT32:
    case field_type::TYPE_SFIXED32:
      return static_cast<std::int32_t>(low);
    case field_type::TYPE_SINT32:
      return formats::from_zigzag(low);
    case field_type::TYPE_UINT32:
    case field_type::TYPE_FIXED32:
      return low;
    case field_type::TYPE_INT64:
    case field_type::TYPE_SFIXED64:
      return std::to_string(static_cast<std::int64_t>(found.number));
    case field_type::TYPE_SINT64:
      return std::to_string(formats::from_zigzag(found.number));
    case field_type::TYPE_UINT64:
    case field_type::TYPE_FIXED64:
      return std::to_string(found.number);
    case field_type::TYPE_FLOAT:
      return formats::from_float(std::bit_cast<float>(low));
    case field_type::TYPE_DOUBLE:
      return formats::from_double(std::bit_cast<double>(found.number));
    case field_type::TYPE_BYTES:
      return base64_encode(found.bytes);
    case field_type::TYPE_ENUM: {
      if (is_null_value(field)) return {};
      const auto* known = field.enum_type()->FindValueByNumber(static_cast<int>(low));
      return known != nullptr ? value{known->name()} : value{static_cast<std::int32_t>(low)};
    }
    default:
      if (!is_utf8(found.bytes)) bad_data("has a string that is not UTF-8 in ", field.full_name());
      return found.bytes;
  }
}

value time_of(const pb::Descriptor& type, const wire_message& fields) {
  const auto seconds = static_cast<std::int64_t>(fields.last(*type.field(0)).number);
  const auto nanos = static_cast<std::int32_t>(fields.last(*type.field(1)).number);
  const auto text_of = [&](auto time, bool valid) {
    if (!valid || nanos <= -1'000'000'000 || nanos >= 1'000'000'000) {
      bad_data("has a value beyond the range of ", type.full_name());
    }
    time.set_seconds(seconds);
    time.set_nanos(nanos);
    return pb::util::TimeUtil::ToString(time);
  };
  if (special_of(type) == special::timestamp) {
    return text_of(pb::Timestamp{},
                   seconds >= first_second && seconds <= last_second && nanos >= 0);
  }
  const bool same_sign = (seconds <= 0 && nanos <= 0) || (seconds >= 0 && nanos >= 0);
  return text_of(pb::Duration{},
                 same_sign && seconds >= -max_duration_seconds && seconds <= max_duration_seconds);
}

value field_mask_of(occurrences paths) {
  std::string joined;
  for (const auto& path : paths) {
    pb::FieldMask mask;
    mask.add_paths(std::string{scalar_of(path).text()});
    std::string text;
    if (!pb::util::FieldMaskUtil::ToJsonString(mask, &text)) bad_data("has a bad FieldMask");
    joined += (joined.empty() ? "" : ",") + text;
  }
  return joined;
}

class wire_reader {
 public:
  wire_reader(const pb::DescriptorPool& pool, decode_options options)
      : pool_{pool}, options_{options} {}

  value read(const pb::Descriptor& type, std::string_view bytes, std::size_t depth) const {
    if (depth > max_nesting) bad_data("is nested too deeply");
    const wire_message fields{type, bytes};
    switch (special_of(type)) {
      case special::none:
        break;
      case special::one_field:
        return read_field(*type.field(0), fields.of(*type.field(0)), depth);
      case special::json_value:
        return read_json_value(type, fields, depth);
      case special::timestamp:
      case special::duration:
        return time_of(type, fields);
      case special::field_mask:
        return field_mask_of(fields.of(*type.field(0)));
      case special::any:
        return read_any(type, fields, depth);
    }
    return read_members(type, fields, depth);
  }

 private:
  value read_members(const pb::Descriptor& type, const wire_message& fields,
                     std::size_t depth) const {
    value::object members;
    for (int i = 0; i < type.field_count(); ++i) {
      const auto& field = *type.field(i);
      const auto found = fields.of(field);
      if (found.empty() && field.is_required()) bad_data("lacks the field ", field.full_name());
      const auto& key = options_.use_proto_names ? field.name() : field.json_name();
      if (field.has_presence() && found.empty()) {
        if (options_.emit_unpopulated && field.containing_oneof() == nullptr) {
          members.emplace_back(key, nullptr);
        }
      } else if (options_.emit_unpopulated || is_populated(field, found)) {
        members.emplace_back(key, read_field(field, found, depth));
      }
    }
    return members;
  }

  static bool is_populated(const field_type& field, occurrences found) {
    if (field.is_repeated()) {
      // A packed list may have no items.
      return std::ranges::any_of(found, [&](const occurrence& one) {
        return one.form == wire_of(field) || !one.bytes.empty();
      });
    }
    return !found.empty() &&
           (field.has_presence() || found.back().number != 0 || !found.back().bytes.empty());
  }

  value read_field(const field_type& field, occurrences found, std::size_t depth) const {
    if (field.is_map()) return read_map(*field.message_type(), found, depth);
    if (field.is_repeated()) return read_list(field, found, depth);
    const auto last = found.empty() ? occurrence{&field} : found.back();
    if (field.message_type() == nullptr || found.size() < 2) return read_one(last, depth);
    // The occurrences of a message are merged, which is the same as joining their bytes.
    metered_vector<char> joined;
    for (const auto& one : found) joined.insert(joined.end(), one.bytes.begin(), one.bytes.end());
    return read(*field.message_type(), {joined.data(), joined.size()}, depth + 1);
  }

  value read_one(const occurrence& found, std::size_t depth) const {
    const auto* type = found.field->message_type();
    return type != nullptr ? read(*type, found.bytes, depth + 1) : scalar_of(found);
  }

  value read_list(const field_type& field, occurrences found, std::size_t depth) const {
    value::array items;
    items.reserve(found.size());
    for (const auto& one : found) {
      if (one.form == wire_of(field)) {
        items.push_back(read_one(one, depth));
        continue;
      }
      for (auto packed = one.bytes; !packed.empty();) {
        items.push_back(scalar_of(take_content(packed, &field, wire_of(field))));
      }
    }
    return items;
  }

  value read_map(const pb::Descriptor& entry, occurrences found, std::size_t depth) const {
    value::object members;
    members.reserve(found.size());
    for (const auto& one : found) {
      const wire_message pair{entry, one.bytes};
      members.emplace_back(to_text(scalar_of(pair.last(*entry.field(0)))),
                           read_field(*entry.field(1), pair.of(*entry.field(1)), depth));
    }
    return members;
  }

  value read_json_value(const pb::Descriptor& type, const wire_message& fields,
                        std::size_t depth) const {
    for (int i = 0; i < type.field_count(); ++i) {
      const auto found = fields.of(*type.field(i));
      if (!found.empty()) return read_field(*type.field(i), found, depth);
    }
    return {};
  }

  value read_any(const pb::Descriptor& type, const wire_message& fields, std::size_t depth) const {
    const auto url = scalar_of(fields.last(*type.field(0)));
    const auto bytes = fields.last(*type.field(1)).bytes;
    if (url.text().empty() && bytes.empty()) return value::object{};
    const auto* inner = type_at(pool_, url.text());
    if (inner == nullptr) bad_data("has an Any of a type that the schema lacks");
    auto content = read(*inner, bytes, depth + 1);
    if (special_of(*inner) != special::none) content = value::object{{"value", content}};
    content.set("@type", url);
    return content;
  }

  const pb::DescriptorPool& pool_;
  decode_options options_;
};

}  // namespace

result<value> message_type::decode(std::string_view bytes, const decode_options& options,
                                   std::size_t max_depth) const {
  return formats::catching_read_errors([&] {
    auto document = wire_reader{*pool_, options}.read(*type_, bytes, 0);
    if (document.depth() > max_depth) bad_data("is nested deeper than limits.max_json_depth");
    return document;
  });
}

}  // namespace eddy::protobuf
