#pragma once

// The config fields that give a JSON Schema for a route's request bodies.

#include <optional>

#include "core/config/codec.hpp"
#include "formats/json_schema.hpp"

namespace eddy::guards {

/// A field that holds a JSON Schema, as YAML or as JSON text. Empty if the config omits it.
struct inline_schema : std::optional<json_schema::schema> {};

/// A field that names a JSON Schema file.
struct schema_file : std::optional<json_schema::schema> {};

}  // namespace eddy::guards

template <>
struct eddy::config::codec<eddy::guards::inline_schema> {
  static value_type type() { return {.name = "JSON Schema"}; }
  static bool read(const node& source, guards::inline_schema& out, context& ctx);
};

template <>
struct eddy::config::codec<eddy::guards::schema_file> {
  static value_type type() { return codec<std::string>::type(); }
  static bool read(const node& source, guards::schema_file& out, context& ctx);
};
