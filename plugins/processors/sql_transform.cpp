#include <thread>

#include "core/base/scheduling.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "net/loop/event_loop.hpp"
#include "plugins/lib/content/each_message.hpp"
#include "plugins/lib/responses/producers.hpp"
#include "plugins/lib/sql/transform.hpp"

namespace eddy::processors {
namespace {

struct sql_transform final : plugin::processor, sql::transform {
  static void describe(plugin::spec<sql_transform>& spec) {
    spec.name("sql_transform")
        .summary(
            "Loads each message, JSON or CSV, as the table `input`, and replaces it with the "
            "result of a [query](responses.md#sql_transform). If that fails, the message stays "
            "unchanged and is marked as errored.");
    spec.include<sql::transform>();
    spec.example({.config = "{query: 'SELECT who, sum(cents) AS total FROM input GROUP BY who'}",
                  .input = R"([{"who":"ada","cents":250},{"who":"ada","cents":100}])",
                  .output = R"([{"who":"ada","total":350}])"});
  }

  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override {
    for (const auto& [name, source] : tables) {
      if (source.producer.empty()) continue;
      const auto node = responses::find_producer(here, source.producer);
      const auto field = "tables." + name + ".producer: ";
      if (!node) {
        found.error(here, field + node.error().summary);
      } else if (!responses::has_keepable_output(**node)) {
        found.error(here, field + responses::not_keepable(**node));
      } else if (responses::is_detached_between(**node, here)) {
        found.error(here, field + "\"" + source.producer +
                              "\" is on the other side of a batching policy or a mirror, which "
                              "keeps only the message");
      } else {
        found.kept_outputs.insert(source.producer);
      }
    }
  }

  plugin::processor_traits traits() const override { return {.waits = true, .per_message = true}; }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    // Apply the results only at the end, because a mapping may read any original message.
    std::vector<result<std::shared_ptr<const payload>>> results;
    results.reserve(job.messages.size());
    for (std::size_t i = 0; i < job.messages.size(); ++i) {
      auto made = co_await offload{here.loop, threads.get(), [&] {
                                     yield_to_shards();
                                     return run(job, i);
                                   }};
      results.push_back(std::move(made));
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      auto& one = job.messages[i];
      if (results[i]) {
        one.set_body(std::move(*results[i]));
        one.rewritten = true;
        continue;
      }
      plugin::set_error(one, content::attribute_fault(std::move(results[i].error()), one), here);
    }
    co_return result<void>{};
  }

  /// A dedicated pool, so that slow queries delay no other work. Its size also bounds the memory
  /// that queries use.
  std::shared_ptr<net::thread_pool> threads =
      std::make_shared<net::thread_pool>(std::clamp(std::thread::hardware_concurrency(), 4U, 16U));
};

}  // namespace

void add_sql_transform(plugin::registry& registry) { registry.add<sql_transform>(); }

}  // namespace eddy::processors
