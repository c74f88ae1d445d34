#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/lint.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/callers/unanswered.hpp"
#include "plugins/lib/journal/journalled.hpp"

namespace eddy::buffers {
namespace {

struct sqlite_buffer final : journal::journalled<plugin::buffer> {
  std::string path;

  static void describe(plugin::spec<sqlite_buffer>& spec) {
    using self = sqlite_buffer;
    spec.name("sqlite").summary(
        "Acknowledges a message once it is in the [journal](journal.md), and runs the rest of the "
        "pipeline from there.");
    spec.field("path", &self::path,
               "A separate journal file. The default is the journal in the data directory.");
    spec.field("pre_processors", &self::before,
               "Processors that run before a message is written to disk.");
    spec.field("post_processors", &self::after,
               "Processors that run after a message is read back from disk.");
  }

  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override {
    entries.identify(here, found, path);
    callers::warn_of_late_responses(here, found);
  }
};

}  // namespace

void add_sqlite(plugin::registry& registry) { registry.add<sqlite_buffer>(); }

}  // namespace eddy::buffers
