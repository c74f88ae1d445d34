#include "bloblang/config.hpp"
#include "core/plugin/catalogue.hpp"
#include "core/plugin/processor.hpp"

namespace eddy::processors {
namespace {

struct mapping final : plugin::processor {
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

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    auto& messages = job.messages;
    const bool large = program.reads_body() && heavy(messages);
    batch mapped;
    mapped.reserve(messages.size());
    for (std::size_t i = 0; i < messages.size(); ++i) {
      auto attempt = large ? std::nullopt : program.apply_if_brief(messages, i);
      if (!attempt)
        attempt = co_await compute(here.loop, true, [&] { return apply_fully(messages, i); });
      auto& next = *attempt;
      if (!next) {
        plugin::flag(mapped.emplace_back(messages[i]), std::move(next.error()), here);
      } else if (*next) {
        mapped.push_back(std::move(**next));
      }
    }
    messages = std::move(mapped);
    co_return result<void>{};
  }

  result<std::optional<message>> apply_fully(const batch& messages, std::size_t index) const {
    auto next = program.apply(messages, index);
    // Writing a large document is as slow as parsing one, and no shard should have to.
    if (next && *next) (*next)->body();
    return next;
  }
};

}  // namespace

void add_mapping(plugin::registry& registry) { registry.add<mapping>(); }

}  // namespace eddy::processors
