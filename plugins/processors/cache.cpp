#include <fmt/core.h>

#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/cache/reservations.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"

namespace eddy::processors {
namespace {

struct cache_processor final : plugin::processor {
  enum class action : std::uint8_t { set, add, get, exists, remove };

  plugin::cache_ref cache;
  action operation = action::set;
  bloblang::interpolation key;
  bloblang::interpolation content;
  bloblang::interpolation ttl;

  static void describe(plugin::spec<cache_processor>& spec) {
    spec.name("cache").summary("Reads or writes one item of a cache for each message.");
    spec.field("resource", &cache_processor::cache, "A label in `cache_resources`.").required();
    spec.field("operator", &cache_processor::operation,
               "`get` replaces the body, and marks the message as errored if the key is missing. "
               "`exists` replaces the body with true or false. `add` marks the message as errored "
               "if the key exists; as with `dedupe`, the key is kept only if the message is "
               "acknowledged. `set` and `add` skip errored messages.")
        .required()
        .options({{"set", action::set},
                  {"add", action::add},
                  {"get", action::get},
                  {"exists", action::exists},
                  {"delete", action::remove}});
    spec.field("key", &cache_processor::key, "The item's key.").required();
    spec.field("value", &cache_processor::content, "What `set` and `add` store.");
    spec.field("ttl", &cache_processor::ttl,
               "How long the item is kept. The default is the cache's TTL.");
    spec.require("ttl", evaluation::duration_expected,
                 [](const cache_processor& self) { return evaluation::may_be_duration(self.ttl); });
  }

  bool reads_body() const { return key.reads_body() || content.reads_body() || ttl.reads_body(); }
  bool stores() const { return operation == action::set || operation == action::add; }

  plugin::body_use needs() const override { return plugin::reading_if(reads_body()); }

  void resolve(const plugin::graph_node& here, plugin::graph_nodes /*all*/) const override {
    if (operation == action::add) reserver.resolve(here);
  }

  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override {
    if (operation == action::add) reserver.lint(here, found);
  }

  /// The items of a batch, each with its message.
  struct operations {
    std::vector<caching::item> items;
    std::vector<message*> subjects;
  };

  plugin::processor_traits traits() const override {
    return {.waits = cache->is_remote(), .per_message = true};
  }

  bool service_is_down() const override { return cache->is_down(); }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    auto& messages = job.messages;
    operations all;
    const auto add_operation = [&](std::size_t i) {
      if (stores() && has_unhandled_error(messages[i])) return;
      auto one = item_for(messages, i);
      if (!one) return plugin::set_error(messages[i], std::move(one.error()), here);
      all.items.push_back(std::move(*one));
      all.subjects.push_back(&messages[i]);
    };
    const bool large = evaluation::is_heavy(messages, reads_body());
    auto evaluating = evaluation::evaluate_each(here.loop, job.origin.get(), large, messages.size(),
                                                add_operation);
    auto finished = co_await evaluating;
    if (!finished) co_return finished;

    auto acting = operation == action::add ? add_all(all, *job.origin, here)
                                           : call_all(all, *job.origin, here);
    auto done = co_await acting;
    if (done || job.origin->abandoned()) co_return done;
    for (auto* subject : all.subjects) plugin::set_error(*subject, done.error(), here);
    co_return result<void>{};
  }

  result<caching::item> item_for(const batch& messages, std::size_t index) const {
    auto name = key.evaluate(messages, index);
    if (!name) return fail(evaluation::with_context("key", std::move(name.error())));
    auto text = content.evaluate(messages, index);
    if (!text) return fail(evaluation::with_context("value", std::move(text.error())));
    const auto lifetime = evaluation::duration_of(ttl, messages, index);
    if (!lifetime) return fail(evaluation::with_context("ttl", lifetime.error()));
    return caching::item{std::move(*name), std::move(*text), *lifetime};
  }

  future<result<void>> add_all(const operations& all, const exchange& origin,
                               const plugin::host& here) const {
    auto first = co_await reserver.reserve(cache, all.items, origin, here);
    if (!first) co_return fail(std::move(first.error()));
    for (std::size_t n = 0; n < all.items.size(); ++n) {
      if ((*first)[n]) continue;
      set_error_quietly(*all.subjects[n], "key already exists",
                        "key already exists: " + all.items[n].key, here);
    }
    co_return result<void>{};
  }

  plugin::cache_action cache_action() const {
    if (operation == action::set) return plugin::cache_action::set;
    return operation == action::remove ? plugin::cache_action::remove : plugin::cache_action::get;
  }

  future<result<void>> call_all(operations& all, const exchange& origin,
                                const plugin::host& here) const {
    auto calling = cache->apply(cache_action(), all.items, origin, here.loop);
    auto done = co_await calling;
    for (std::size_t n = 0; n < all.items.size() && done; ++n) {
      auto& one = all.items[n];
      auto& subject = *all.subjects[n];
      if (operation == action::exists) subject.set_json(one.found);
      if (operation != action::get) continue;
      if (one.found) {
        subject.set_bytes(std::move(one.content));
        subject.from_service = true;
      } else {
        set_error_quietly(subject, "key does not exist",
                          fmt::format("operator failed for key '{}': key does not exist", one.key),
                          here);
      }
    }
    co_return done;
  }

  /// Sets an error without logging it, for a routine result such as a cache miss. The error is
  /// logged later if nothing catches it.
  static void set_error_quietly(message& subject, std::string summary, std::string sensitive,
                                const plugin::host& here) {
    if (has_unhandled_error(subject)) return;
    error cause{fault::processing, std::move(summary), std::move(sensitive)};
    cause.source = std::make_shared<const plugin::identity>(here.self);
    subject.error = std::make_shared<const error>(std::move(cause));
    subject.error_routed = false;
  }

  caching::key_reserver reserver;
};

}  // namespace

void add_cache(plugin::registry& registry) { registry.add<cache_processor>(); }

}  // namespace eddy::processors
