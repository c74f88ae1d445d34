#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/cache/reservations.hpp"
#include "plugins/lib/evaluation/arguments.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"

namespace eddy::processors {
namespace {

struct dedupe final : plugin::processor {
  enum class keep : std::uint8_t { first, last };

  plugin::cache_ref cache;
  bloblang::interpolation key;
  bool drop_on_err = false;
  keep strategy = keep::first;

  static void describe(plugin::spec<dedupe>& spec) {
    spec.name("dedupe").summary(
        "Drops a message whose key has been [delivered before](processing.md#duplicates). A key "
        "counts only once its message is acknowledged, so a retry after a failure passes.");
    spec.field("cache", &dedupe::cache,
               "A label in `cache_resources`. Keys are remembered for that cache's TTL.")
        .required();
    spec.field("key", &dedupe::key,
               "The value that identifies duplicates. A message always passes if every query in "
               "the key returns null or an empty string.")
        .required()
        .not_empty();
    spec.field(
        "drop_on_err", &dedupe::drop_on_err,
        "If the cache fails, drops messages instead of marking them as errored. They are lost.");
    spec.field("strategy", &dedupe::strategy,
               "Whether the first or the last of the duplicates within a batch is kept.")
        .options({{"FIFO", keep::first}, {"LIFO", keep::last}});
  }

  plugin::processor_traits traits() const override {
    return {.waits = cache->is_remote(), .needs_whole_batch = true, .per_message = true};
  }

  bool service_is_down() const override { return cache->is_down(); }

  plugin::body_use needs() const override { return plugin::reading_if(key.reads_body()); }

  void resolve(const plugin::graph_node& here, plugin::graph_nodes /*all*/) const override {
    reserver.resolve(here);
  }

  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override {
    reserver.lint(here, found);
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    auto& messages = job.messages;
    std::vector<caching::item> wanted;
    std::vector<std::size_t> sources;
    const auto add_key = [&](std::size_t n) {
      const auto i = strategy == keep::first ? n : messages.size() - 1 - n;
      // Never drop an errored message, which would report it as delivered.
      if (has_unhandled_error(messages[i])) return;
      auto text = evaluation::key_of(key, messages, i);
      if (!text)
        plugin::set_error(messages[i], evaluation::with_context("key", std::move(text.error())),
                          here);
      if (!text || !*text) return;
      wanted.push_back({std::move(**text), "t", std::nullopt});
      sources.push_back(i);
    };
    auto keying = evaluation::evaluate_each(here.loop, job.origin.get(),
                                            evaluation::is_heavy(messages, key.reads_body()),
                                            messages.size(), add_key);
    auto finished = co_await keying;
    if (!finished) co_return finished;

    auto first = co_await reserver.reserve(cache, wanted, *job.origin, here);
    if (!first && job.origin->abandoned()) co_return fail(std::move(first.error()));
    std::vector<bool> dropped(messages.size());
    for (std::size_t n = 0; n < sources.size(); ++n) {
      if (!first) plugin::set_error(messages[sources[n]], first.error(), here);
      dropped[sources[n]] = first ? !(*first)[n] : drop_on_err;
    }
    auto all = std::exchange(messages, {});
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!dropped[i]) messages.push_back(std::move(all[i]));
    }
    co_return result<void>{};
  }

  caching::key_reserver reserver;
};

}  // namespace

void add_dedupe(plugin::registry& registry) { registry.add<dedupe>(); }

}  // namespace eddy::processors
