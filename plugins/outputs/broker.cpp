#include <algorithm>
#include <atomic>
#include <mutex>

#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "core/runtime/batch_results.hpp"
#include "core/runtime/branch_receipts.hpp"
#include "plugins/lib/batching/policy.hpp"
#include "plugins/lib/wrappers/fan_out.hpp"

namespace eddy::outputs {
namespace {

enum class pattern : std::uint8_t {
  fan_out,
  fan_out_fail_fast,
  sequential,
  sequential_fail_fast,
  round_robin,
  greedy,
};

/// Sends each delivery to all of its child outputs (fan-out), or to one of them (load balancing).
struct broker final : plugin::output {
  pattern mode = pattern::fan_out;
  std::vector<plugin::output_plan> outputs;
  std::size_t copies = 1;
  batching::field batching;

  static void describe(plugin::spec<broker>& spec) {
    spec.name("broker").summary(
        "Sends each message to all of several outputs, or to one of them. It never repeats a "
        "branch that succeeded. See [delivery](delivery.md#fan-out).");
    spec.field("pattern", &broker::mode,
               "`fan_out` sends to all outputs at once. `fan_out_sequential` sends to them in "
               "order, and stops at the first failure. With `_fail_fast`, a caller gets a failure "
               "without waiting for the other branches. `round_robin` rotates through the outputs "
               "and `greedy` picks the least busy; both skip an output that is known to be down.")
        .options({{"fan_out", pattern::fan_out},
                  {"fan_out_fail_fast", pattern::fan_out_fail_fast},
                  {"fan_out_sequential", pattern::sequential},
                  {"fan_out_sequential_fail_fast", pattern::sequential_fail_fast},
                  {"round_robin", pattern::round_robin},
                  {"greedy", pattern::greedy}});
    spec.field("outputs", &broker::outputs, "The outputs, each of which is a branch.")
        .required()
        .not_empty();
    spec.field("copies", &broker::copies, "How many times the list of branches is repeated.")
        .min(1)
        .max(1024);
    spec.field("batching", &broker::batching, batching::field::doc);
  }

  void post_parse(const plugin::parse_state& /*whole*/) {
    for (const auto& branch : outputs) is_mirror.push_back(wrappers::is_mirror(branch));
  }

  bool picks_one() const { return mode == pattern::round_robin || mode == pattern::greedy; }
  bool is_sequential() const {
    return mode == pattern::sequential || mode == pattern::sequential_fail_fast;
  }
  std::size_t branches() const { return outputs.size() * copies; }

  std::size_t mirrors() const {
    return static_cast<std::size_t>(std::ranges::count(is_mirror, true)) * copies;
  }

  plugin::output_traits traits() const override {
    // A mirror can copy a stream only while another branch reads it, so never in sequence.
    const bool streams =
        picks_one() || wrappers::can_stream(branches(), is_sequential() ? 0 : mirrors());
    return {.needs = streams ? plugin::body_use::none : plugin::body_use::whole,
            .fans_out = true,
            .copies_to_all = !picks_one() && copies == 1,
            .in_sequence = is_sequential(),
            .picks_one = picks_one()};
  }

  const plugin::output_plan* batcher() const override { return batching.plan(); }

  std::vector<const plugin::output_plan*> children() const override {
    return plugin::addresses_of(outputs);
  }

  std::optional<error> refusal(const batch* messages) const override {
    if (picks_one()) return plugin::refusal_by_all(children(), messages);
    for (const auto& branch : outputs) {
      if (auto cause = plugin::refusal(branch, messages)) return cause;
    }
    return std::nullopt;
  }

  void open(const plugin::output_host& /*here*/) override {
    std::call_once(shared->sized,
                   [this] { shared->in_flight = std::vector<usage_counter>(outputs.size()); });
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    if (picks_one()) return send_to_one(std::move(job), here);
    // If a caller is waiting, fail early when a branch is known to fail, before any branch has side
    // effects. Without a caller, each branch retries through its own outage instead.
    if (job.origin->caller_waits() && branches() - mirrors() > 1) {
      if (auto cause = refusal(&job.messages)) {
        return ready_future<outcome>(outcome::failed(std::move(*cause)));
      }
      if (!plugin::prepared(job.messages, plugin::body_use::parts)) {
        return send_parts_to_all(std::move(job), here);
      }
    }
    return send_to_all(std::move(job), here);
  }

  future<outcome> send_to_all(delivery&& job, const plugin::output_host& here) const {
    // One copy's receipt would keep the message from the others.
    if (copies > 1) job.receipts = {};
    if (!is_sequential()) return send_concurrently(std::move(job), here);
    return send_sequentially(std::move(job), here);
  }

  /// Like `send_to_all`, but first checks that the branches accept the parts of a multipart body.
  future<outcome> send_parts_to_all(delivery job, const plugin::output_host& here) const {
    auto cause = co_await refusal_of_parts(job.messages, here.loop);
    if (cause) co_return outcome::failed(std::move(*cause));
    auto sending = send_to_all(std::move(job), here);
    co_return co_await sending;
  }

  /// Splits a multipart body, and returns the first refusal from a branch that takes its parts.
  future<std::optional<error>> refusal_of_parts(batch messages, scheduler& loop) const {
    for (const auto& branch : outputs) {
      if (!branch.processors.empty() || branch.prototype->traits().needs != plugin::body_use::parts)
        continue;
      auto split = co_await plugin::prepare(messages, plugin::body_use::parts, loop);
      if (!split) co_return std::move(split.error());
      if (auto cause = plugin::refusal(branch, &messages)) co_return cause;
    }
    co_return std::nullopt;
  }

  future<outcome> send_concurrently(delivery&& job, const plugin::output_host& here) const {
    std::vector<wrappers::branch> all;
    all.reserve(branches());
    for (std::size_t i = 0; i < branches(); ++i) {
      const auto index = i % outputs.size();
      all.emplace_back(index, is_mirror[index]);
    }
    const auto count = job.messages.size();
    const bool each = job.origin->fails_by_message();
    const bool fail_fast = mode == pattern::fan_out_fail_fast && job.origin->caller_waits();
    for (auto& one : std::span{all}.first(all.size() - 1)) one.job = job;
    all.back().job = std::move(job);
    for (auto i = outputs.size(); i < all.size(); ++i) {
      plugin::mark_as_copy(all[i].job.messages, here.self, i);
    }
    if (each) return wrappers::fan_out_by_message(std::move(all), count, here.children);
    return wrappers::fan_out(std::move(all), here.children,
                             fail_fast ? wrappers::join::fail_fast : wrappers::join::all);
  }

  /// A message that fails at one branch reaches no later one. The rest of its batch may go on.
  future<outcome> send_sequentially(delivery job, const plugin::output_host& here) const {
    outcome ended;
    batch_results results{job.messages.size()};
    auto pending = results.all();
    for (std::size_t i = 0; i < branches() && !pending.empty(); ++i) {
      const auto index = i % outputs.size();
      // An upstream's error response counts as delivered only if it reaches the caller. If this
      // branch would replace that response, treat it as a plain failure and stop.
      if (ended.failure && ended.answer && !is_mirror[index] && plugin::responds(outputs[index])) {
        ended.answer.reset();
        break;
      }
      auto part = part_of(job, pending);
      if (i != index) plugin::mark_as_copy(part.messages, here.self, i);
      part.terms.precedes_branches |= i + 1 < branches();
      auto sending = here.children.send(index, std::move(part));
      auto own = co_await sending;
      if (own.failed_outright() || (own.failure && !job.origin->wants_response())) {
        results.record(pending, own);
        std::erase_if(pending, [&](std::size_t at) { return results.failure(at) != nullptr; });
      }
      merge(ended, std::move(own));
    }
    if (auto each = results.total(); each.failure) ended = std::move(each);
    co_return ended;
  }

  future<outcome> send_to_one(delivery job, const plugin::output_host& here) const {
    const auto index = pick();
    const auto in_flight = shared->in_flight[index].take();
    // Leave retries to this broker's host, so that a retry can pick another branch. A child with
    // several outputs still retries by itself, or its successful branches would be repeated.
    if (outputs[index].prototype->children().size() < 2) job.parent_recovers = true;
    auto sending = here.children.send(index, std::move(job));
    co_return co_await sending;
  }

  /// Returns the branch to use, skipping those that are known to be down unless all are.
  std::size_t pick() const {
    const auto first = shared->next_index.fetch_add(1, std::memory_order_relaxed);
    std::optional<std::size_t> best;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto index = (first + i) % outputs.size();
      if (plugin::refusal(outputs[index], nullptr)) continue;
      if (mode == pattern::round_robin) return index;
      if (!best || shared->in_flight[index].used() < shared->in_flight[*best].used()) best = index;
    }
    return best.value_or(first % outputs.size());
  }

  /// Whether each of `outputs` is a mirror. Precomputed, since `write` needs it for every message.
  std::vector<bool> is_mirror;

  /// The load-balancing state that the copies of this broker on all shards share.
  struct shared_state {
    std::atomic<std::size_t> next_index = 0;
    std::once_flag sized;
    std::vector<usage_counter> in_flight;
  };
  std::shared_ptr<shared_state> shared = std::make_shared<shared_state>();
};

}  // namespace

void add_broker(plugin::registry& registry) { registry.add<broker>(); }

}  // namespace eddy::outputs
