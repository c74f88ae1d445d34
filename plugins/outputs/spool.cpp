#include "core/plugin/lint.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/callers/unanswered.hpp"
#include "plugins/lib/journal/journalled.hpp"

namespace eddy::outputs {
namespace {

struct spool final : journal::journalled<plugin::output> {
  plugin::output_plan child;

  static void describe(plugin::spec<spool>& spec) {
    spec.name("spool").summary(
        "Acknowledges a message once it is in the [journal](journal.md), and delivers it from "
        "there in the background, for as long as that takes. The `processors` beside `spool` run "
        "before anything reaches the disk. Give it a `label`, so that its entries follow it when "
        "its output is changed.");
    spec.field("output", &spool::child, "The output to deliver to. It does not affect `/ready`.")
        .required();
  }

  std::vector<const plugin::output_plan*> children() const override { return {&child}; }

  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override {
    entries.identify(here, found);
    callers::warn_of_late_responses(here, found);
  }
};

}  // namespace

void add_spool(plugin::registry& registry) { registry.add<spool>(); }

}  // namespace eddy::outputs
