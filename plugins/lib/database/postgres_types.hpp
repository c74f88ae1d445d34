#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/value/value.hpp"

/// Converts between `value` and PostgreSQL's text format.
namespace eddy::database::postgres {

/// The types that need a conversion. Every other type is `text`.
enum class scalar : std::uint8_t { text, boolean, integer, number, bytes, timestamp, json };

struct data_type {
  scalar element = scalar::text;
  bool is_array = false;
};

/// Returns nothing for a type that must be looked up, as it may be an array or a domain.
std::optional<scalar> builtin_scalar(unsigned oid);

/// `argument` must not be null.
result<std::string> encode(const value& argument, data_type type);

result<value> decode(std::string_view text, data_type type);

}  // namespace eddy::database::postgres
