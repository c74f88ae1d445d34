#include "bloblang/config.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/schema_registry/conversion.hpp"

namespace eddy::processors {
namespace {

struct registry_encoder final : schema_registry::conversion {
  bloblang::interpolation subject;
  duration refresh_period = std::chrono::minutes{10};

  static void describe(plugin::spec<registry_encoder>& spec) {
    using self = registry_encoder;
    spec.name("schema_registry_encode")
        .summary(
            "Converts JSON to Avro, Protobuf or JSON in Confluent's wire format, with the latest "
            "schema of a subject in a [schema registry](schemas.md#a-schema-registry).");
    spec.include<schema_registry::settings>();
    spec.field("subject", &self::subject, "The subject whose latest schema is used.").required();
    spec.field("refresh_period", &self::refresh_period,
               "How long a subject's schema is used before eddy asks for a newer one.")
        .min(std::chrono::milliseconds{100});
    spec.check("subject", [](const self& s) -> std::optional<std::string> {
      const auto name = s.subject.constant();
      if (!name || latest_of(*name)) return std::nullopt;
      return latest_of(*name).error().summary;
    });
  }

  void post_parse(const plugin::parse_state& /*config*/) {
    if (const auto name = subject.constant()) fixed_path_ = latest_of(*name);
  }

  static result<std::string> latest_of(std::string_view name) {
    return schema_registry::path_of_version(name, "latest");
  }

  result<std::string> schema_path(const batch& messages, std::size_t index) const override {
    if (fixed_path_) return *fixed_path_;
    return subject.evaluate(messages, index).and_then(latest_of);
  }

  result<void> convert(const schema_registry::serde& schema, const message& one,
                       batch& out) const override {
    return schema.encode(one, out);
  }

  std::optional<duration> schema_life() const override { return refresh_period; }

 private:
  std::optional<result<std::string>> fixed_path_;
};

}  // namespace

void add_schema_registry_encode(plugin::registry& registry) { registry.add<registry_encoder>(); }

}  // namespace eddy::processors
