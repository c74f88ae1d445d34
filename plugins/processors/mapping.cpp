#include "bloblang/config.hpp"
#include "core/plugin/catalogue.hpp"
#include "core/plugin/processor.hpp"

namespace eddy::processors {
namespace {

struct mapping final : plugin::transform {
  bloblang::mapping program;

  static void describe(plugin::spec<mapping>& spec) {
    spec.name("mapping").summary(
        "Makes a new message from each one with [Bloblang](bloblang.md). If the mapping fails, the "
        "message stays as it was and is flagged.");
    spec.value(&mapping::program, "The mapping.").required();
    spec.example({.config = R"('root = this.without("password")')",
                  .input = R"({"name":"ada","password":"hunter2"})",
                  .output = R"({"name":"ada"})"});
  }

  plugin::body_use needs() const override { return plugin::reading_if(program.reads_body()); }

  void apply(batch& messages, const plugin::host& here) const override {
    batch mapped;
    mapped.reserve(messages.size());
    for (std::size_t i = 0; i < messages.size(); ++i) {
      auto next = program.apply(messages, i);
      if (!next) {
        plugin::flag(mapped.emplace_back(messages[i]), std::move(next.error()), here);
      } else if (*next) {
        mapped.push_back(std::move(**next));
      }
    }
    messages = std::move(mapped);
  }
};

}  // namespace

void add_mapping(plugin::registry& registry) { registry.add<mapping>(); }

}  // namespace eddy::processors
