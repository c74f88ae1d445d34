#include <algorithm>
#include <atomic>
#include <mutex>

#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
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

struct broker final : plugin::output {
  pattern how = pattern::fan_out;
  std::vector<plugin::output_plan> outputs;
  std::size_t copies = 1;
  batching::field batching;

  static void describe(plugin::spec<broker>& spec) {
    spec.name("broker").summary(
        "Sends each message to all of several outputs, or to one of them. It never repeats a "
        "branch that succeeded. See [delivery](delivery.md#fan-out).");
    spec.field("pattern", &broker::how,
               "`fan_out` sends to all at once, and `fan_out_sequential` in turn until one fails. "
               "With `_fail_fast`, a caller hears of a failure without waiting for the other "
               "branches. `round_robin` takes turns and `greedy` picks the least busy; both pass "
               "over an output that is known to be down.")
        .options({{"fan_out", pattern::fan_out},
                  {"fan_out_fail_fast", pattern::fan_out_fail_fast},
                  {"fan_out_sequential", pattern::sequential},
                  {"fan_out_sequential_fail_fast", pattern::sequential_fail_fast},
                  {"round_robin", pattern::round_robin},
                  {"greedy", pattern::greedy}});
    spec.field("outputs", &broker::outputs, "The branches.").required().not_empty();
    spec.field("copies", &broker::copies, "How many times the list of branches is repeated.")
        .min(1)
        .max(1024);
    spec.field("batching", &broker::batching, batching::field::doc);
  }

  void post_parse(const plugin::parse_state& /*whole*/) {
    for (const auto& branch : outputs) is_mirror.push_back(wrappers::is_mirror(branch));
  }

  bool picks_one() const { return how == pattern::round_robin || how == pattern::greedy; }
  bool in_turn() const {
    return how == pattern::sequential || how == pattern::sequential_fail_fast;
  }
  std::size_t branches() const { return outputs.size() * copies; }

  std::size_t mirrors() const {
    return static_cast<std::size_t>(std::ranges::count(is_mirror, true)) * copies;
  }

  plugin::output_traits traits() const override {
    // A mirror can follow a stream only while the other branch is reading it.
    const bool streams = picks_one() || wrappers::can_stream(branches(), in_turn() ? 0 : mirrors());
    return {.needs = streams ? plugin::body_use::none : plugin::body_use::whole, .fans_out = true};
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
                   [this] { shared->busy = std::vector<usage_counter>(outputs.size()); });
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    if (picks_one()) return to_one(std::move(job), here);
    // Where nobody waits, each branch waits out its own outage instead.
    if (job.origin->caller_waits() && branches() - mirrors() > 1) {
      if (auto cause = refusal(&job.messages)) {
        return immediately<outcome>(outcome::failed(std::move(*cause)));
      }
      if (!plugin::prepared(job.messages, plugin::body_use::parts)) {
        return parts_to_all(std::move(job), here);
      }
    }
    return to_all(std::move(job), here);
  }

  future<outcome> to_all(delivery&& job, const plugin::output_host& here) const {
    return in_turn() ? one_by_one(std::move(job), here) : at_once(std::move(job), here);
  }

  future<outcome> parts_to_all(delivery job, const plugin::output_host& here) const {
    auto cause = co_await refusal_of_parts(job.messages, here.loop);
    if (cause) co_return outcome::failed(std::move(*cause));
    auto sending = to_all(std::move(job), here);
    co_return co_await sending;
  }

  /// What the branches that split a multipart body will say of its parts.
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

  future<outcome> at_once(delivery&& job, const plugin::output_host& here) const {
    const bool fail_fast = how == pattern::fan_out_fail_fast && job.origin->caller_waits();
    std::vector<wrappers::branch> all;
    all.reserve(branches());
    for (std::size_t i = 0; i < branches(); ++i) {
      const auto index = i % outputs.size();
      all.emplace_back(index, is_mirror[index]);
    }
    for (auto& one : std::span{all}.first(all.size() - 1)) one.job = job;
    all.back().job = std::move(job);
    return wrappers::fan_out(std::move(all), here.children, fail_fast);
  }

  future<outcome> one_by_one(delivery job, const plugin::output_host& here) const {
    outcome ended;
    for (std::size_t i = 0; i < branches(); ++i) {
      const auto index = i % outputs.size();
      // An upstream's refusal counts as delivered, unless this branch would hide it.
      if (ended.failure && !is_mirror[index] && plugin::responds(outputs[index])) {
        ended.answer.reset();
      }
      if (ended.failure && !ended.answer) break;
      auto sending = here.children.send(index, job);
      merge(ended, co_await sending);
    }
    co_return ended;
  }

  future<outcome> to_one(delivery job, const plugin::output_host& here) const {
    const auto index = pick();
    const auto busy = shared->busy[index].take();
    // This broker's host retries, so that another branch can take over. A nested broker keeps
    // that duty, since retrying all of it would repeat its branches that succeeded.
    if (outputs[index].prototype->children().size() < 2) job.persistent = false;
    auto sending = here.children.send(index, std::move(job));
    co_return co_await sending;
  }

  std::size_t pick() const {
    const auto first = shared->turn.fetch_add(1, std::memory_order_relaxed);
    std::optional<std::size_t> best;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto index = (first + i) % outputs.size();
      if (plugin::refusal(outputs[index], nullptr)) continue;
      if (how == pattern::round_robin) return index;
      if (!best || shared->busy[index].used() < shared->busy[*best].used()) best = index;
    }
    return best.value_or(first % outputs.size());
  }

  /// For each of `outputs`. It is worked out once, since `write` needs it for every message.
  std::vector<bool> is_mirror;

  struct across_shards {
    std::atomic<std::size_t> turn = 0;
    std::once_flag sized;
    std::vector<usage_counter> busy;
  };
  std::shared_ptr<across_shards> shared = std::make_shared<across_shards>();
};

}  // namespace

void add_broker(plugin::registry& registry) { registry.add<broker>(); }

}  // namespace eddy::outputs
