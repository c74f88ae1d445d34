#include "core/plugin/registry.hpp"
#include "plugins/lib/schema_registry/conversion.hpp"

namespace eddy::processors {
namespace {

struct registry_decoder final : schema_registry::conversion {
  static void describe(plugin::spec<registry_decoder>& spec) {
    spec.name("schema_registry_decode")
        .summary(
            "Converts Avro, Protobuf or JSON in Confluent's wire format to JSON, with the schema "
            "that its ID names in a [schema registry](schemas.md#a-schema-registry).")
        .unsupported({"sanitize_namespace_names"});
    spec.include<schema_registry::settings>();
  }

  result<std::string> schema_path(const batch& messages, std::size_t index) const override {
    return schema_registry::schema_id_of(messages[index]).map(schema_registry::path_of_id);
  }

  result<void> convert(const schema_registry::serde& schema, const message& one,
                       batch& out) const override {
    return schema.decode(one, out);
  }

  std::optional<duration> schema_life() const override { return std::nullopt; }
};

}  // namespace

void add_schema_registry_decode(plugin::registry& registry) { registry.add<registry_decoder>(); }

}  // namespace eddy::processors
