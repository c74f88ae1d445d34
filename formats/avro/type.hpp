#pragma once

#include <optional>
#include <vector>

#include "formats/avro.hpp"

namespace eddy::avro {

/// In a raw union, the first kind in this order that fits is used. So a number is not rounded if
/// that can be avoided, and an object is a record before it is a map.
enum class kind : std::uint8_t {
  null,
  boolean,
  int32,
  int64,
  enumeration,
  string,
  float64,
  float32,
  fixed,
  bytes,
  array,
  record,
  map,
  one_of,
};

struct field {
  value name;
  const type* content = nullptr;
  /// The default in binary, if there is one that fits the field's type.
  std::optional<std::string> fallback;
};

struct type {
  kind is = kind::null;
  /// The full name, or that of the kind.
  value name;
  /// Its key in a wrapped union. This is `name`, except as in `long.timestamp-millis`.
  value label;
  /// Of a `fixed`.
  std::size_t size = 0;
  std::vector<value> symbols;
  std::vector<field> fields;
  /// A union's branches, or the one type of an array's or a map's items.
  std::vector<const type*> parts;
  /// A union's indexes into `parts`, ordered by kind.
  std::vector<std::size_t> preferred;
};

/// The most values that a datum or document of this size may cost.
constexpr std::size_t max_steps(std::size_t size) { return 10'000 + (16 * size); }

/// Returns a field's default in binary. A union's default is not wrapped.
std::optional<std::string> encode_default(const type& wanted, const value& given);

}  // namespace eddy::avro
