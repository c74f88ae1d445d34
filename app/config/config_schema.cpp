#include "app/config/config_schema.hpp"

#include <algorithm>

#include "app/config/component_kinds.hpp"
#include "app/config/settings.hpp"
#include "core/config/job.hpp"
#include "core/config/unsupported.hpp"
#include "core/plugin/output.hpp"
#include "plugins/lib/response_stage/stage.hpp"

namespace eddy::app {
namespace {

using config::shape;
using json_object = value::object;
using json_array = value::array;

/// An editor sees `${NAME}` before it is expanded, when it may stand for a value of any type.
constexpr std::string_view variable_pattern = R"(\$\{[A-Za-z0-9_.]+[:}])";

/// Returns a schema for a value of one of `types`, or a string that matches `pattern` or contains a
/// variable.
value typed_or_text(json_array types, std::string_view pattern = {}) {
  types.emplace_back("string");
  const auto own = pattern.empty() ? "" : "^(" + std::string{pattern} + ")$|";
  return json_object{{"type", std::move(types)}, {"pattern", own + std::string{variable_pattern}}};
}

std::string definition_key(std::string_view name) {
  std::string key{name};
  std::ranges::replace(key, ' ', '_');
  return key;
}

value schema_reference(std::string_view name) {
  return json_object{{"$ref", "#/definitions/" + definition_key(name)}};
}

value bounded(value number, const config::constraints& rules) {
  if (rules.min) number.set("minimum", *rules.min);
  if (rules.max) number.set("maximum", *rules.max);
  return number;
}

value text_schema(const config::constraints& rules) {
  if (rules.options.empty()) {
    return json_object{{"type", json_array{"string", "number", "boolean"}}};
  }
  json_array names;
  for (const auto& allowed : rules.options) names.emplace_back(allowed.name);
  return json_object{{"anyOf", json_array{json_object{{"enum", names}}, typed_or_text({})}}};
}

/// Makes the schema accept null too, since a field that is left blank keeps its default.
value or_null(value schema) {
  const json_object null_only{{"type", "null"}};
  if (schema.find("$ref") != nullptr) return json_object{{"anyOf", json_array{schema, null_only}}};
  for (const auto& [key, more] : {std::pair<const char*, value>{"type", "null"},
                                  std::pair<const char*, value>{"anyOf", null_only}}) {
    if (schema.find(key) == nullptr) continue;
    auto choices = schema.take(key);
    if (std::ranges::find(choices.items(), more) == choices.items().end()) choices.push_back(more);
    schema.set(key, std::move(choices));
  }
  return schema;
}

value with_description(value schema, std::string_view text) {
  // Draft 7 ignores whatever stands beside a reference.
  if (schema.find("$ref") != nullptr) schema = json_object{{"allOf", json_array{schema}}};
  schema.set("description", text);
  return schema;
}

class schema_writer {
 public:
  value of_struct(const config::schema& declared, const std::string& path) {
    if (std::ranges::find(open_, &declared) != open_.end()) return json_object{};
    open_.push_back(&declared);
    auto schema = declared.value ? of_field(*declared.value, path) : of_fields(declared, path);
    open_.pop_back();
    return schema;
  }

  value of_kind(const component_kind& kind) {
    json_object properties{{"label", or_null(text_schema({}))}, {"plugin", json_object{}}};
    json_array names;
    if (kind.takes_processors) {
      auto list = typed_or_text({"array", "null"});
      list.set("items", schema_reference("processor"));
      properties.emplace_back("processors", std::move(list));
    }
    if (kind.name == plugin::output::kind_name) {
      properties.emplace_back("response",
                              of_struct(config::schema_of<response_stage::settings>(), "response"));
    }
    for (const auto* declared : kind.components) {
      names.emplace_back(declared->name);
      properties.emplace_back(declared->name, with_description(of_struct(*declared, declared->name),
                                                               declared->summary));
    }
    json_array choices;
    for (const auto& name : names)
      choices.emplace_back(json_object{{"required", json_array{name}}});
    const json_object by_key{{"oneOf", std::move(choices)}};
    const json_object by_type{{"required", json_array{"type"}}};
    properties.emplace_back("type", json_object{{"enum", std::move(names)}});
    return json_object{{"type", "object"},
                       {"properties", std::move(properties)},
                       {"additionalProperties", false},
                       {"anyOf", json_array{by_key, by_type}}};
  }

 private:
  value of_fields(const config::schema& declared, const std::string& path) {
    json_object properties;
    json_array required;
    for (const auto& field : declared.fields) {
      properties.emplace_back(field.name, of_field(field, config::join_path(path, field.name)));
      if (field.rules.required) required.emplace_back(field.name);
    }
    for (const auto& name : declared.unsupported) {
      if (!config::has_accepted_value(config::join_path(path, name))) continue;
      properties.emplace_back(name, json_object{{"description", "eddy does not support this."},
                                                {"doNotSuggest", true}});
    }
    auto schema =
        required.empty() ? typed_or_text({"object", "null"}, "()") : typed_or_text({"object"});
    schema.set("properties", std::move(properties));
    schema.set("additionalProperties", false);
    if (!required.empty()) schema.set("required", std::move(required));
    return schema;
  }

  value of_field(const config::field& field, const std::string& path) {
    auto schema = of_type(field.type, field.rules, path);
    if (field.rules.not_empty && field.type.form == shape::list) schema.set("minItems", 1);
    if (field.rules.not_empty && field.type.form == shape::string) schema.set("minLength", 1);
    const bool needs_fields = field.type.form == shape::object && !field.type.nullable;
    if (!field.rules.required && !needs_fields) schema = or_null(std::move(schema));
    const auto default_note =
        field.default_text.empty() ? "" : " Default: `" + field.default_text + "`.";
    return with_description(std::move(schema), field.doc + default_note);
  }

  value of_type(const config::value_type& type, const config::constraints& rules,
                const std::string& path) {
    switch (type.form) {
      case shape::string:
        return text_schema(rules);
      case shape::boolean:
        return typed_or_text({"boolean"}, "[Tt]rue|[Ff]alse|TRUE|FALSE|yes|no|on|off");
      case shape::integer:
        return bounded(typed_or_text({"integer"}, "[+-]?[0-9]+"), rules);
      case shape::number:
        return bounded(typed_or_text({"number"}, "[+-]?[0-9.]+([eE][+-]?[0-9]+)?"), rules);
      case shape::size:
        return bounded(typed_or_text({"integer"}, "[0-9.]+ *([KkMmGgTt][Ii]?)?[Bb]?"), rules);
      case shape::duration:
        return of_duration(type.nullable);
      case shape::list:
      case shape::map:
        return of_collection(type, rules, path);
      case shape::object:
        if (type.name != "bool or object") return of_struct(type.nested(), path);
        return json_object{{"anyOf", value::array{of_type(config::codec<bool>::type(), {}, path),
                                                  of_struct(type.nested(), path)}}};
      case shape::any:
        break;
    }
    const auto& kinds = component_kinds();
    const bool component =
        std::ranges::find(kinds, type.name, &component_kind::name) != kinds.end();
    return component ? schema_reference(type.name) : json_object{};
  }

  static value of_duration(bool may_be_blank) {
    const std::string pattern = "0|([0-9]*[.]?[0-9]+(ns|us|µs|μs|ms|s|m|h|d))";
    auto schema = typed_or_text({"integer"}, pattern + (may_be_blank ? '*' : '+'));
    return bounded(std::move(schema), {.min = 0, .max = 0});
  }

  value of_collection(const config::value_type& type, const config::constraints& rules,
                      const std::string& path) {
    auto element = of_type(*type.element, rules, path);
    const bool list = type.form == shape::list;
    auto schema = typed_or_text({list ? "array" : "object"});
    schema.set(list ? "items" : "additionalProperties", list ? element : or_null(element));
    return schema;
  }

  /// The structs being written. A struct that contains itself must not recurse forever.
  std::vector<const config::schema*> open_;
};

value job_schema() {
  json_object properties{{"config", schema_reference("pipeline")},
                         {"type", json_object{{"const", "pipeline"}}}};
  for (const auto key : config::job_pipeline_keys) {
    properties.emplace_back(key, schema_reference("pipeline/properties/" + std::string{key}));
  }
  for (const auto key : config::job_ignored_keys) properties.emplace_back(key, json_object{});
  return json_object{{"properties", std::move(properties)}, {"additionalProperties", false}};
}

}  // namespace

value config_schema() {
  schema_writer writer;
  json_object definitions{{"pipeline", writer.of_struct(config::schema_of<settings>(), {})},
                          {"job", job_schema()}};
  for (const auto& kind : component_kinds()) {
    definitions.emplace_back(definition_key(kind.name), writer.of_kind(kind));
  }
  return json_object{{"$schema", "http://json-schema.org/draft-07/schema#"},
                     {"title", "An eddy config"},
                     {"type", "object"},
                     {"if", json_object{{"required", json_array{"config"}}}},
                     {"then", schema_reference("job")},
                     {"else", schema_reference("pipeline")},
                     {"definitions", std::move(definitions)}};
}

}  // namespace eddy::app
