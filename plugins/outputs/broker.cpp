#include <algorithm>
#include <atomic>
#include <mutex>

#include "core/plugin/catalogue.hpp"
#include "core/plugin/output.hpp"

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

/// Adds a branch's outcome to that of the branches before it in the config.
void merge(outcome& so_far, outcome branch) {
  const auto failed_outright = [](const outcome& one) { return one.failure && !one.answer; };
  if (failed_outright(so_far)) {
    // A failure that may pass must not be taken for one that never will.
    if (failed_outright(branch) && so_far.failure->permanent() && !branch.failure->permanent()) {
      so_far = std::move(branch);
    }
  } else if (so_far.failure && branch.answer) {
    so_far.answer.reset();  // The upstream's refusal would be hidden, so it was not delivered.
  } else if (branch.failure || branch.answer) {
    so_far = std::move(branch);
  }
}

/// The branches of one fan-out, which end in any order.
struct gathering {
  std::vector<outcome> branches;
  std::size_t unanswered = 0;
  bool fail_fast = false;
  promise<void> settled;

  static detached await_branch(std::shared_ptr<gathering> all, std::size_t index,
                               future<outcome> pending) {
    auto ended = co_await pending;
    if (all->unanswered == 0) co_return;
    const bool decisive = all->fail_fast && ended.failure && !ended.answer;
    all->branches[index] = std::move(ended);
    all->unanswered = decisive ? 0 : all->unanswered - 1;
    if (all->unanswered == 0) all->settled.set();
  }
};

struct broker final : plugin::output {
  pattern how = pattern::fan_out;
  std::vector<plugin::output_plan> outputs;
  std::size_t copies = 1;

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
    spec.unsupported({"batching"});
  }

  bool picks_one() const { return how == pattern::round_robin || how == pattern::greedy; }
  std::size_t branches() const { return outputs.size() * copies; }

  plugin::output_traits traits() const override {
    const bool sends_twice = !picks_one() && branches() > 1;
    return {.needs = sends_twice ? plugin::body_use::whole : plugin::body_use::none};
  }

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
    std::call_once(shared->sized, [this] { shared->busy = std::vector<tally>(outputs.size()); });
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    if (picks_one()) return to_one(std::move(job), here);
    return to_all(std::move(job), here);
  }

  future<outcome> to_all(delivery job, const plugin::output_host& here) const {
    // Where nobody waits, each branch waits out its own outage instead.
    if (job.origin->caller_waits() && branches() > 1) {
      if (auto cause = refusal(&job.messages)) co_return outcome::failed(std::move(*cause));
    }
    const bool in_turn = how == pattern::sequential || how == pattern::sequential_fail_fast;
    auto sending = in_turn ? one_by_one(job, here) : at_once(job, here);
    co_return co_await sending;
  }

  future<outcome> at_once(const delivery& job, const plugin::output_host& here) const {
    const auto all = std::make_shared<gathering>();
    all->branches.resize(branches());
    all->unanswered = branches();
    all->fail_fast = how == pattern::fan_out_fail_fast && job.origin->caller_waits();
    for (std::size_t i = 0; i < branches(); ++i) {
      gathering::await_branch(all, i, here.children.send(i % outputs.size(), job));
    }
    co_await all->settled.get_future();
    outcome ended;
    for (auto& branch : all->branches) merge(ended, std::move(branch));
    co_return ended;
  }

  future<outcome> one_by_one(const delivery& job, const plugin::output_host& here) const {
    outcome ended;
    for (std::size_t i = 0; i < branches(); ++i) {
      const auto index = i % outputs.size();
      // An upstream's refusal counts as delivered, unless this branch would hide it.
      if (ended.failure && plugin::responds(outputs[index])) ended.answer.reset();
      if (ended.failure && !ended.answer) break;
      auto sending = here.children.send(index, job);
      merge(ended, co_await sending);
    }
    co_return ended;
  }

  future<outcome> to_one(delivery job, const plugin::output_host& here) const {
    const auto index = pick();
    const auto busy = shared->busy[index].take();
    // This broker's host retries, so that another branch can take over.
    job.persistent = false;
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

  struct across_shards {
    std::atomic<std::size_t> turn = 0;
    std::once_flag sized;
    std::vector<tally> busy;
  };
  std::shared_ptr<across_shards> shared = std::make_shared<across_shards>();
};

}  // namespace

void add_broker(plugin::registry& registry) { registry.add<broker>(); }

}  // namespace eddy::outputs
