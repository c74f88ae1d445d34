#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"

namespace eddy::outputs {
namespace {

std::optional<error> rejection(const batch& messages) {
  for (const auto& one : messages) {
    if (one.error) return as_permanent(*one.error);
  }
  return std::nullopt;
}

struct reject_errored final : plugin::output {
  plugin::output_plan child;

  static void describe(plugin::spec<reject_errored>& spec) {
    spec.name("reject_errored")
        .summary(
            "Fails an errored message, along with its batch, and sends any other message to an "
            "output. Inside a `fallback`, only the errored messages pass to the later outputs, "
            "which then accept them. Use this to store failed messages.");
    spec.value(&reject_errored::child, "The output for messages without an error.").required();
  }

  plugin::output_traits traits() const override {
    return {.needs = plugin::body_use::none, .rejects_errored = true};
  }

  std::vector<const plugin::output_plan*> children() const override { return {&child}; }

  std::optional<error> refusal(const batch* messages) const override {
    auto cause = messages != nullptr ? rejection(*messages) : std::nullopt;
    return cause ? cause : plugin::refusal(child, messages);
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    if (auto cause = rejection(job.messages)) co_return outcome::failed(std::move(*cause));
    auto sending = here.children.send(0, std::move(job));
    co_return co_await sending;
  }
};

}  // namespace

void add_reject_errored(plugin::registry& registry) { registry.add<reject_errored>(); }

}  // namespace eddy::outputs
