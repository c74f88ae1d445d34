#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/config/context.hpp"

namespace eddy::config {

struct schema;

/// How a value is written, which is what a JSON Schema needs to know.
enum class shape : std::uint8_t {
  any,
  string,
  boolean,
  integer,
  number,
  duration,
  size,
  list,
  map,     ///< Any keys, with values of one type.
  object,  ///< Declared fields.
};

struct value_type {
  /// As the reference prints it: "duration", "list of string", "processor".
  std::string name;
  shape form = shape::any;
  /// Whether null means "unset" and not "the default".
  bool nullable = false;
  /// The type of a list's or a map's items.
  std::shared_ptr<const value_type> element;
  /// An object's schema. A function, because a struct may hold a list of itself.
  std::function<const schema&()> nested;
};

/// One allowed spelling of a string or an enum.
struct option {
  option(const char* spelling) : name{spelling} {}

  template <class Enum>
    requires std::is_enum_v<Enum>
  option(std::string spelling, Enum meaning)
      : name{std::move(spelling)}, value{static_cast<std::int64_t>(meaning)} {}

  std::string name;
  std::int64_t value = 0;
};

struct constraints {
  bool required = false;
  bool not_empty = false;
  /// Whether an integer is a size, which may have a unit.
  bool bytes = false;
  /// Inclusive. Nanoseconds for a duration.
  std::optional<double> min;
  std::optional<double> max;
  std::vector<option> options;
};

/// A bound as a user would write it for a value of this shape: "1s", "16MiB", "3".
std::string format_bound(double bound, shape form);

struct field {
  std::string name;
  std::string doc;
  value_type type;
  constraints rules;
  /// YAML on one line; empty when there is no default to show.
  std::string default_text;

  /// Returns the member's address in an instance of the struct. `read` and `print` take that
  /// address.
  std::function<void*(void*)> member;
  bool (*read)(const node&, void*, context&) = nullptr;
  std::string (*print)(const void*, const constraints&) = nullptr;
};

/// A condition on a struct whose fields have all been read.
struct condition {
  std::string field;
  severity level = severity::error;
  std::function<std::optional<std::string>(const void*)> problem;
};

struct example {
  /// The YAML under the component's name.
  std::string config;
  std::string input;
  std::string output;
};

/// A config struct's declaration, type-erased. The parser and the reference pages both use it.
struct schema {
  std::string name;
  std::string summary;
  std::vector<field> fields;
  /// Set, in place of `fields`, when the whole config is one value.
  std::optional<field> value;
  /// The Bento fields that eddy does not support.
  std::vector<std::string> unsupported;
  std::vector<condition> conditions;
  std::vector<example> examples;

  // Out of line, so that each plugin does not compile them again.
  schema();
  schema(const schema& other);
  schema(schema&& other) noexcept;
  ~schema();
};

/// Reads `source` into `object`, an instance of the struct that `declared` describes.
bool read_object(const schema& declared, const node& source, void* object, context& ctx);

/// Returns a reference page's body: summary, table of fields, unsupported fields and examples.
std::string to_markdown(const schema& declared);

}  // namespace eddy::config
