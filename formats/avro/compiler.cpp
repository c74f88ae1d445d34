#include <algorithm>
#include <deque>
#include <map>
#include <numeric>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/value/json.hpp"
#include "formats/avro/type.hpp"
#include "formats/byte_reader.hpp"

namespace eddy::avro {
namespace {

[[noreturn]] void bad_schema(const std::string& why) {
  throw formats::read_error{fault::invalid, "the Avro schema is not valid: " + why};
}

const value& attribute(const value& definition, std::string_view key, value::kind wanted) {
  const auto* found = definition.find(key);
  if (found == nullptr || found->type() != wanted) {
    bad_schema(fmt::format("\"{}\" is missing or has the wrong type", key));
  }
  return *found;
}

std::optional<kind> primitive_named(std::string_view name) {
  static const std::map<std::string_view, kind> all{
      {"null", kind::null},     {"boolean", kind::boolean}, {"int", kind::int32},
      {"long", kind::int64},    {"float", kind::float32},   {"double", kind::float64},
      {"string", kind::string}, {"bytes", kind::bytes}};
  const auto found = all.find(name);
  return found == all.end() ? std::nullopt : std::optional{found->second};
}

/// Bento names these logical types in a union's key.
bool has_own_label(std::string_view label) {
  return label == "int.date" || label == "int.time-millis" || label == "long.time-micros" ||
         label == "long.timestamp-millis" || label == "long.timestamp-micros" ||
         label == "bytes.decimal";
}

std::string full_name(std::string_view name, std::string_view space) {
  const bool is_full = space.empty() || name.find('.') != std::string_view::npos;
  return is_full ? std::string{name} : concatenate({space, ".", name});
}

class compiler {
 public:
  explicit compiler(std::deque<type>& types) : types_{types} {}

  const type* compile(std::string_view text) {
    constexpr std::size_t max_depth = 256;
    const auto document = json::parse(text, max_depth);
    if (!document) bad_schema(document.error().summary);
    const auto* root = type_of(*document, "");
    // A default may be of a record that was still unfinished when its field was read.
    for (const auto& [owner, index, given] : std::exchange(defaults_, {})) {
      auto& one = owner->fields[index];
      one.fallback = encode_default(*one.content, given);
    }
    return root;
  }

 private:
  struct pending_default {
    type* owner;
    std::size_t index;
    value given;
  };

  type& add(kind is, std::string_view name) {
    return types_.emplace_back(type{.is = is, .name = name, .label = name});
  }

  const type* type_of(const value& definition, std::string_view space) {
    if (definition.is_array()) return union_of(definition, space);
    const auto* inner = definition.is_object() ? definition.find("type") : &definition;
    if (inner != nullptr && (inner->is_object() || inner->is_array()))
      return type_of(*inner, space);
    if (inner == nullptr || !inner->is_string()) bad_schema("expected a type");
    const auto name = inner->text();
    if (const auto primitive = primitive_named(name)) {
      auto& made = add(*primitive, name);
      if (const auto* logical = definition.find("logicalType")) {
        const auto label = concatenate({name, ".", logical->text()});
        if (has_own_label(label)) made.label = label;
      }
      return &made;
    }
    if (definition.is_object()) {
      if (name == "array") return container_of(add(kind::array, name), definition, "items", space);
      if (name == "map") return container_of(add(kind::map, name), definition, "values", space);
      if (name == "record" || name == "error") return record_of(definition, space);
      if (name == "enum") return enum_of(definition, space);
      if (name == "fixed") return fixed_of(definition, space);
    }
    auto known = named_.find(full_name(name, space));
    if (known == named_.end()) known = named_.find(std::string{name});
    if (known == named_.end()) bad_schema(fmt::format("there is no type {}", name));
    return known->second;
  }

  const type* container_of(type& made, const value& definition, std::string_view key,
                           std::string_view space) {
    const auto* items = definition.find(key);
    if (items == nullptr) bad_schema(fmt::format("\"{}\" is missing", key));
    made.parts.push_back(type_of(*items, space));
    return &made;
  }

  const type* union_of(const value& branches, std::string_view space) {
    auto& made = add(kind::one_of, "union");
    for (const auto& branch : branches.items()) {
      const auto* part = type_of(branch, space);
      if (part->is == kind::one_of) bad_schema("a union holds another union");
      if (std::ranges::count(made.parts, part->label, &type::label) != 0) {
        bad_schema(fmt::format("a union holds {} twice", part->label.text()));
      }
      made.parts.push_back(part);
    }
    made.preferred.resize(made.parts.size());
    std::iota(made.preferred.begin(), made.preferred.end(), 0);
    std::ranges::sort(made.preferred, {},
                      [&](std::size_t index) { return std::pair{made.parts[index]->is, index}; });
    return &made;
  }

  type& define(kind is, const value& definition, std::string_view space) {
    const auto* own = definition.find("namespace");
    const auto name = full_name(attribute(definition, "name", value::kind::string).text(),
                                own != nullptr && own->is_string() ? own->text() : space);
    auto& made = add(is, name);
    if (!named_.emplace(name, &made).second) bad_schema(name + " is defined twice");
    return made;
  }

  const type* record_of(const value& definition, std::string_view outer) {
    auto& made = define(kind::record, definition, outer);
    const auto dot = made.name.text().rfind('.');
    const auto space = made.name.text().substr(0, dot == std::string_view::npos ? 0 : dot);
    for (const auto& one : attribute(definition, "fields", value::kind::array).items()) {
      const auto& name = attribute(one, "name", value::kind::string);
      const auto* content = one.find("type");
      if (content == nullptr) bad_schema(fmt::format("the field {} has no type", name.text()));
      if (std::ranges::count(made.fields, name, &field::name) != 0) {
        bad_schema(fmt::format("the field {} is defined twice", name.text()));
      }
      made.fields.push_back({name, type_of(*content, space)});
      if (const auto* given = one.find("default")) {
        defaults_.push_back({&made, made.fields.size() - 1, *given});
      }
    }
    return &made;
  }

  const type* enum_of(const value& definition, std::string_view space) {
    auto& made = define(kind::enumeration, definition, space);
    for (const auto& symbol : attribute(definition, "symbols", value::kind::array).items()) {
      if (!symbol.is_string()) bad_schema("a symbol is not a string");
      made.symbols.push_back(symbol);
    }
    return &made;
  }

  const type* fixed_of(const value& definition, std::string_view space) {
    auto& made = define(kind::fixed, definition, space);
    const auto size = attribute(definition, "size", value::kind::integer).as_integer();
    if (size < 0) bad_schema("\"size\" is negative");
    made.size = static_cast<std::size_t>(size);
    return &made;
  }

  std::deque<type>& types_;
  std::map<std::string, const type*> named_;
  std::vector<pending_default> defaults_;
};

}  // namespace

result<schema> schema::parse(std::string_view text, std::span<const std::string> references) {
  return formats::catching_read_errors([&] {
    const auto types = std::make_shared<std::deque<type>>();
    compiler all{*types};
    for (const auto& other : references) all.compile(other);
    return schema{std::shared_ptr<const type>{types, all.compile(text)}};
  });
}

}  // namespace eddy::avro
