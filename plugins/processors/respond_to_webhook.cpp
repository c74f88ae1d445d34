#include <algorithm>

#include <fmt/core.h>

#include "core/plugin/lint.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/callers/unanswered.hpp"
#include "plugins/lib/journal/queue.hpp"
#include "plugins/lib/responses/contract.hpp"

namespace eddy::processors {
namespace {

struct respond_to_webhook final : plugin::processor, responses::response_contract {
  static void describe(plugin::spec<respond_to_webhook>& spec) {
    spec.name("respond_to_webhook")
        .summary(
            "Commits the message to the [journal](journal.md) and responds to the caller. The rest "
            "of the pipeline runs from the journal. If the message is already errored, the caller "
            "gets an error response. This processor may be nested in a `switch`, `try`, `catch` or "
            "`processors`.");
    spec.include<responses::response_contract>();
  }

  plugin::body_use needs() const override {
    return std::max(response_contract::needs(), plugin::body_use::whole);
  }
  bool responds() const override { return true; }
  std::optional<plugin::input_plan> backlog() const override { return entries.reader(); }
  std::optional<error> storage_full() const override { return entries.storage_full(); }

  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override {
    if (const auto problem = misplacement(here, found)) return found.error(here, *problem);
    response_contract::lint(here, found);
    entries.identify(here, found);
    callers::warn_of_late_responses(here, found);
  }

  std::optional<std::string> misplacement(const plugin::graph_node& here,
                                          const plugin::lint_context& found) const {
    const std::string rule = "a request must not reach it twice, but ";
    if (std::ranges::count(found.nodes, here.prototype, &plugin::graph_node::prototype) > 1) {
      return rule + "it is referenced from several places; give each its own";
    }
    for (const auto* outer = here.enclosing; outer != nullptr; outer = outer->enclosing) {
      if (outer->as<plugin::processor>()->traits().resumes) continue;
      return rule + "it is inside the " + outer->id->type + " at " + outer->id->name() +
             ", which may repeat it or wait for it; move it before or after that";
    }
    for (const auto* earlier : here.upstream()) {
      const auto place = fmt::format("the {} at {}", earlier->id->type, earlier->id->name());
      const auto* step = earlier->as<plugin::processor>();
      const auto* sink = earlier->as<plugin::output>();
      if (earlier->as<respond_to_webhook>() != nullptr)
        return fmt::format("{}it comes after {}", rule, place);
      if (step != nullptr && step->traits().splits) {
        return fmt::format("{}it comes after {}, which splits messages; move it before that", rule,
                           place);
      }
      if (sink != nullptr && sink->traits().stores) {
        return "the caller has already been answered by " + place;
      }
    }
    if (!callers::follows_route(here)) return "it needs an HTTP input, whose caller it answers";
    return std::nullopt;
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    if (!job.origin->caller_waits()) co_return result<void>{};
    if (const auto* errored = unhandled_error(job.messages)) co_return fail(as_permanent(*errored));
    auto answer = co_await build(job, here);
    if (!answer) co_return fail(std::move(answer.error()));
    auto stored = co_await entries.append(job, here);
    if (!stored) co_return stored;
    job.answer = std::move(*answer);
    job.messages.clear();
    co_return result<void>{};
  }

  journal::queue entries;
};

}  // namespace

void add_respond_to_webhook(plugin::registry& registry) { registry.add<respond_to_webhook>(); }

}  // namespace eddy::processors
