#include <algorithm>
#include <set>

#include "core/plugin/processor.hpp"
#include "core/plugin/processor_list.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/cache/reservations.hpp"
#include "plugins/lib/cache/stored_result.hpp"
#include "plugins/lib/evaluation/arguments.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"
#include "plugins/lib/evaluation/pieces.hpp"

namespace eddy::processors {
namespace {

struct cached_processor final : plugin::processor {
  using key_set = std::set<std::string, std::less<>>;

  plugin::cache_ref cache;
  bloblang::mapping skip_on;
  bloblang::interpolation key;
  bloblang::interpolation ttl;
  plugin::processor_list steps;

  static void describe(plugin::spec<cached_processor>& spec) {
    spec.name("cached").summary(
        "Runs processors on a message and caches the result: bodies, metadata changes and any "
        "response. Later messages with the same key get the cached result instead. A failure is "
        "never cached, nor is a result with a credential in its metadata. A message that is "
        "already errored skips this processor, except in a `catch`.");
    spec.field("cache", &cached_processor::cache, "A label in `cache_resources`.").required();
    spec.field("skip_on", &cached_processor::skip_on,
               "A query on the result. The result is cached only if the query returns false.");
    spec.field("key", &cached_processor::key,
               "The cache key. It must include everything that the result depends on, such as the "
               "caller's identity. The cache is bypassed if every query in the key returns null or "
               "an empty string.")
        .required();
    spec.field("ttl", &cached_processor::ttl,
               "How long a result is kept. The default is the cache's TTL.");
    spec.field("processors", &cached_processor::steps,
               "The processors to run on a cache miss. They see one message at a time.")
        .required();
    spec.require("ttl", evaluation::duration_expected, [](const cached_processor& self) {
      return evaluation::may_be_duration(self.ttl);
    });
  }

  std::vector<plugin::nesting> nested() const override { return {{&steps}}; }
  void open(const plugin::host& here) override { steps.open(here); }

  plugin::processor_traits traits() const override {
    return {.waits = cache->is_remote(), .per_message = true, .nests_singly = true};
  }

  bool service_is_down() const override { return cache->is_down(); }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    const auto work = [this, &here](delivery& one) { return answer(one, here); };
    return evaluation::process_individually(job, here.loop, work);
  }

  future<result<void>> answer(delivery& job, const plugin::host& here) const {
    if (has_unhandled_error(job.messages.front())) co_return result<void>{};
    result<std::optional<caching::item>> slot;
    const auto find_slot = [&](std::size_t /*only*/) { slot = slot_for(job.messages); };
    auto finding = evaluation::evaluate_each(here.loop, heavy(job.messages), 1, find_slot);
    co_await finding;
    result<bool> hit = slot.map([](const auto&) { return false; });
    if (slot && *slot) hit = co_await load_result(**slot, job, here.loop);
    if (!hit) plugin::set_error(job.messages.front(), std::move(hit.error()), here);
    if (hit.value_or(true)) co_return result<void>{};

    if (!*slot) co_return co_await steps.process(job);
    co_return co_await run_and_store(**slot, job, here);
  }

  /// Runs the processors, and stores their result if it may be stored.
  future<result<void>> run_and_store(caching::item& slot, delivery& job,
                                     const plugin::host& here) const {
    const auto caught = job.messages.front().error;
    const auto before = job.messages.front().meta;
    job.messages.front().meta.written = std::make_shared<key_set>();
    auto earlier_answer = std::exchange(job.answer, std::nullopt);
    auto processed = co_await steps.process(job);
    job.flatten();
    if (processed && is_complete(job, caught)) {
      auto kept = co_await store_result(slot, job, before, here.loop);
      if (!kept) {
        here.log(log::level::error, "cannot cache a result", job.origin.get(),
                 {{"error", kept.error().summary}});
      }
    }
    stop_tracking_writes(job.messages, before);
    if (job.answer) {
      stop_tracking_writes(job.answer->messages, before);
    } else {
      job.answer = std::move(earlier_answer);
    }
    co_return processed;
  }

  /// Returns true if the result may be cached: nothing failed, and no response was skipped for lack
  /// of a waiting caller.
  bool is_complete(const delivery& job, const std::shared_ptr<const error>& caught) const {
    const auto has_failed = [&](const message& one) { return one.error && one.error != caught; };
    if (std::ranges::any_of(job.messages, has_failed)) return false;
    if (job.answer) return std::ranges::none_of(job.answer->messages, has_failed);
    return job.origin->wants_response() || !responds();
  }

  /// Stops tracking metadata writes for this processor. An enclosing `cached` keeps tracking them.
  static void stop_tracking_writes(batch& made, const eddy::metadata& before) {
    for (auto& one : made) {
      const auto inner = std::exchange(one.meta.written, before.written);
      if (!before.written || !inner) continue;
      auto both = std::make_shared<key_set>(*inner);
      both->insert(before.written->begin(), before.written->end());
      one.meta.written = std::move(both);
    }
  }

  /// Returns the cache key and TTL for the message, or nullopt if its key is empty.
  result<std::optional<caching::item>> slot_for(const batch& alone) const {
    auto name = evaluation::key_of(key, alone, 0);
    if (!name) return fail(evaluation::with_context("key", std::move(name.error())));
    if (!*name) return std::nullopt;
    const auto lifetime = evaluation::duration_of(ttl, alone, 0);
    if (!lifetime) return fail(evaluation::with_context("ttl", lifetime.error()));
    return caching::item{std::move(**name), {}, *lifetime};
  }

  /// Replaces the message with the cached result. Returns false on a cache miss.
  future<result<bool>> load_result(caching::item& slot, delivery& job, scheduler& loop) const {
    auto reading = cache->apply(plugin::cache_action::get, {&slot, 1}, *job.origin, loop);
    auto read = co_await reading;
    if (!read) co_return fail(std::move(read.error()));
    if (!slot.found) co_return false;
    auto made = co_await compute(loop, slot.content.size() > small_body_bytes, [&] {
      return caching::decode_result(slot.content, job.messages.front());
    });
    if (!made) co_return fail(std::move(made.error()));
    job.messages = std::move(made->messages);
    if (made->response && job.origin->wants_response())
      job.answer = response{std::move(*made->response)};
    co_return true;
  }

  future<result<void>> store_result(caching::item& slot, const delivery& job,
                                    const eddy::metadata& before, scheduler& loop) const {
    const auto& made = job.messages;
    const auto* reply = job.answer ? &job.answer->messages : nullptr;
    result<bool> skip = false;
    const auto encode = [&](std::size_t first) {
      if (!skip_on.empty() && !made.empty())
        skip = evaluation::evaluate_check(skip_on, made, first);
      if (skip.value_or(true)) return;
      auto encoded = caching::encode_result(made, reply, before);
      skip = !encoded;
      if (encoded) slot.content = std::move(*encoded);
    };
    const bool large = heavy(made) || (reply != nullptr && heavy(*reply));
    auto encoding = evaluation::evaluate_each(loop, large, 1, encode);
    co_await encoding;
    if (!skip) co_return fail(evaluation::with_context("skip_on", std::move(skip.error())));
    if (*skip) co_return result<void>{};
    auto storing = cache->apply(plugin::cache_action::set, {&slot, 1}, *job.origin, loop);
    co_return co_await storing;
  }
};

}  // namespace

void add_cached(plugin::registry& registry) { registry.add<cached_processor>(); }

}  // namespace eddy::processors
