#include <algorithm>

#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "core/runtime/batch_results.hpp"
#include "plugins/lib/wrappers/recovery.hpp"

namespace eddy::outputs {
namespace {

constexpr metrics::family fallbacks{"eddy_output_fallbacks_total", metrics::kind::counter,
                                    "Deliveries that were passed on to the next output."};

bool is_errored(const message& one) { return one.error != nullptr; }

/// Prefers a message's earlier failure if only that one is temporary: a retry is worthwhile while
/// any output may still succeed. The retry starts from the first output, so it also honours the
/// longest Retry-After of any.
void keep_temporary(const batch_results& earlier, const positions& failed, batch_results& results) {
  for (const auto& group : results.by_failure(failed)) {
    for (const auto& part : earlier.by_failure(group)) {
      const auto* before = earlier.failure(part.front());
      if (before == nullptr) continue;
      const auto& latest = *results.failure(part.front());
      auto kept = latest.permanent() && !before->permanent() ? *before : latest;
      kept.retry_after = std::max(before->retry_after, latest.retry_after);
      results.record(part, outcome::failed(std::move(kept)));
    }
  }
}

struct fallback final : plugin::output {
  std::vector<plugin::output_plan> outputs;

  static void describe(plugin::spec<fallback>& spec) {
    spec.name("fallback")
        .summary(
            "Tries outputs in order until one accepts the message, even for a POST that may have "
            "reached an earlier output. A proxied response counts as accepted, unless it is 429 or "
            "5xx. If no output succeeds, the caller gets the last upstream response. All outputs "
            "share one deadline, so give the earlier ones a `timeout`. Bodies are held in memory.");
    spec.value(&fallback::outputs,
               "The outputs. Each gets the original message. From the second on, `@fallback_error` "
               "says why the previous output failed. Like the log, it quotes no body but may name "
               "an internal address. Only the outputs after a `reject_errored` accept an errored "
               "message.")
        .required()
        .not_empty();
  }

  plugin::output_traits traits() const override {
    // A batch could not fill if a later output's window held its messages back.
    const bool batches = !outputs.empty() && outputs.front().prototype->batcher() != nullptr;
    return {.needs = outputs.size() > 1 ? plugin::body_use::whole : plugin::body_use::none,
            .buffers_to_resend = true,
            .ordered_window = batches ? SIZE_MAX : plugin::narrowest_window(children()),
            .resends = true};
  }

  std::vector<const plugin::output_plan*> children() const override {
    return plugin::addresses_of(outputs);
  }

  std::optional<error> refusal(const batch* messages) const override {
    if (messages != nullptr && routes_errored_in(*messages)) messages = nullptr;
    return plugin::refusal_by_all(children(), messages);
  }

  void open(const plugin::output_host& here) override { passed_on = here.meter(fallbacks); }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    // If all of them fail, this output's host starts again from the first.
    job.parent_recovers = true;
    if (!routes_errored_in(job.messages) || std::ranges::all_of(job.messages, is_errored)) {
      return try_in_order(std::move(job), here);
    }
    return try_errored_apart(std::move(job), here);
  }

  /// Sends the errored messages separately, so that the rest of the batch does not fall back too.
  future<outcome> try_errored_apart(delivery job, const plugin::output_host& here) const {
    const auto [errored, others] = partition(job.messages, is_errored);
    auto recovering = try_in_order(part_of(job, errored), here);
    auto sending = try_in_order(part_of(job, others), here);
    auto ended = co_await recovering;
    auto rest = co_await sending;
    batch_results results{job.messages.size()};
    results.record(errored, ended);
    results.record(others, rest);
    merge(ended, std::move(rest));
    ended.by_message = results.total().by_message;
    co_return ended;
  }

  bool routes_errored_in(const batch& messages) const {
    return std::ranges::any_of(messages, is_errored) &&
           std::ranges::any_of(outputs, wrappers::rejects_errored);
  }

  future<outcome> try_in_order(delivery job, const plugin::output_host& here) const {
    const auto& origin = *job.origin;
    batch_results results{job.messages.size()};
    auto pending = results.all();
    outcome best;
    for (std::size_t i = 0;; ++i) {
      auto sending = here.children.send(i, part_of(job, pending));
      auto ended = co_await sending;
      const auto earlier = results;
      results.record(pending, ended);
      if (!wrappers::calls_for_recovery(ended)) co_return results.total(std::move(ended.answer));

      const auto cause = *ended.failure;
      // Only the messages that failed go on to the next output. A batch that may have failed for
      // one member's sake is taken apart first.
      pending = results.failed(
          pending, [&](const error& own) { return !own.untried && !is_collective(own, origin); });
      if (pending.empty()) co_return results.total();
      const auto reported = results;
      keep_temporary(earlier, pending, results);
      if (ended.answer || !best.answer) best = std::move(ended);
      if (i + 1 == outputs.size() || origin.abandoned() || !wrappers::can_resend(job.messages)) {
        if (best.answer) co_return best;
        co_return results.total();
      }

      wrappers::log_recovery("falling back to the next output", cause, origin, here);
      passed_on.add();
      for (const auto position : pending) {
        auto& one = job.messages[position];
        // Use the summary, which quotes no body, because metadata can reach logs and Kafka headers.
        one.meta.adopt("fallback_error", reported.failure(position)->summary, meta_source::builtin);
        if (one.error && wrappers::rejects_errored(outputs[i])) one.error_routed = true;
      }
      auto shelving = wrappers::shelve_answer(best, origin, here.loop);
      co_await shelving;
    }
  }

  metrics::meter passed_on;
};

}  // namespace

void add_fallback(plugin::registry& registry) { registry.add<fallback>(); }

}  // namespace eddy::outputs
