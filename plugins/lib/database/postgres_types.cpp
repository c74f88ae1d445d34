#include "plugins/lib/database/postgres_types.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/encoding/hex.hpp"
#include "core/value/json.hpp"
#include "formats/typed_numbers.hpp"
#include "plugins/lib/database/values.hpp"

namespace eddy::database::postgres {
namespace {

result<std::string> encode_scalar(const value& argument, scalar type) {
  // PostgreSQL would refuse an integer that is written as `2.0` or `1e3`. A longer numeral may have
  // a fraction that a double hides.
  constexpr std::size_t longest_numeral = 16;
  if (type == scalar::integer && argument.text().size() <= longest_numeral) {
    if (const auto whole = formats::to_integer(argument)) return std::to_string(*whole);
  }
  if (argument.is_text()) {
    if (type == scalar::bytes) return "\\x" + hex_encode(argument.text());
    return check_text(argument.text()).map([&] { return std::string{argument.text()}; });
  }
  if (argument.type() != value::kind::timestamp || type == scalar::json) {
    auto text = json_text(argument);
    return text && type == scalar::bytes ? "\\x" + hex_encode(*text) : std::move(text);
  }
  if (type != scalar::timestamp) return to_text(argument);
  // A `timestamp` without a time zone would ignore the offset.
  const auto moment = argument.as_timestamp();
  return to_text(timestamp{moment.seconds, moment.nanoseconds});
}

result<void> append_array(std::string& out, const value& array, scalar type) {
  out += '{';
  for (const auto& item : array.items()) {
    if (out.back() != '{') out += ',';
    if (item.is_null()) {
      out += "NULL";
    } else if (item.is_array() && type != scalar::json) {
      if (auto added = append_array(out, item, type); !added) return added;
    } else {
      const auto text = type == scalar::json ? json_text(item) : encode_scalar(item, type);
      if (!text) return fail(text.error());
      out += '"';
      for (const char c : *text) {
        if (c == '"' || c == '\\') out += '\\';
        out += c;
      }
      out += '"';
    }
  }
  out += '}';
  return {};
}

tl::unexpected<error> unreadable_cell() {
  return fail(fault::processing, "PostgreSQL sent a value that eddy cannot read");
}

result<value> decode_scalar(std::string_view text, scalar type) {
  switch (type) {
    case scalar::boolean:
      return value{text == "t"};
    case scalar::integer:
    case scalar::number:
      // JSON has no number for NaN or Infinity.
      return !text.empty() && is_digit(text.back()) ? value::numeral(text) : value{text};
    case scalar::bytes: {
      const auto bytes = text.starts_with("\\x") ? hex_decode(text.substr(2)) : std::nullopt;
      if (!bytes) return unreadable_cell();
      return value::bytes(*bytes);
    }
    case scalar::timestamp:
      return timestamp_or_text(text);
    case scalar::json:
      return json::parse(text, json::depth_ceiling).map_error([](const error& cause) {
        return error{fault::processing, "a JSON column cannot be read: " + cause.summary};
      });
    default:
      return value{text};
  }
}

result<value> take_element(std::string_view& text, scalar type) {
  if (!text.starts_with('"')) {
    const auto bare = take_front(text, text.find_first_of(",}"));
    return bare == "NULL" ? value{} : decode_scalar(bare, type);
  }
  std::string unquoted;
  std::size_t at = 1;
  for (; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    unquoted += text[at];
  }
  take_front(text, at + 1);
  return decode_scalar(unquoted, type);
}

result<value> take_array(std::string_view& text, scalar type, unsigned dimension) {
  constexpr unsigned max_dimensions = 6;
  if (take_front(text, 1) != "{" || dimension > max_dimensions) return unreadable_cell();
  value::array items;
  while (!text.starts_with('}')) {
    if (text.empty() || (!items.empty() && take_front(text, 1) != ",")) return unreadable_cell();
    auto item =
        text.starts_with('{') ? take_array(text, type, dimension + 1) : take_element(text, type);
    if (!item) return item;
    items.push_back(std::move(*item));
  }
  text.remove_prefix(1);
  return value{std::move(items)};
}

}  // namespace

std::optional<scalar> builtin_scalar(unsigned oid) {
  switch (oid) {
    case 16:  // bool
      return scalar::boolean;
    case 17:  // bytea
      return scalar::bytes;
    case 20:  // int8
    case 21:  // int2
    case 23:  // int4
    case 26:  // oid
      return scalar::integer;
    case 700:   // float4
    case 701:   // float8
    case 1700:  // numeric
      return scalar::number;
    case 114:   // json
    case 3802:  // jsonb
      return scalar::json;
    case 1114:  // timestamp
    case 1184:  // timestamptz
      return scalar::timestamp;
    case 25:    // text
    case 1043:  // varchar
    case 2950:  // uuid
      return scalar::text;
    default:
      return std::nullopt;
  }
}

result<std::string> encode(const value& argument, data_type type) {
  if (!type.is_array) return encode_scalar(argument, type.element);
  if (!argument.is_array()) return encode_scalar(argument, scalar::text);
  std::string literal;
  return append_array(literal, argument, type.element).map([&] { return std::move(literal); });
}

result<value> decode(std::string_view text, data_type type) {
  if (!type.is_array) return decode_scalar(text, type.element);
  // An array that does not start at index 1 has its bounds first, as in `[0:1]={7,8}`.
  take_front(text, text.find('{'));
  return take_array(text, type.element, 1);
}

}  // namespace eddy::database::postgres
