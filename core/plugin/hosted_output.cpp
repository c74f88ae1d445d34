#include "core/plugin/hosted_output.hpp"

#include <algorithm>

namespace eddy::plugin {
namespace {

using metrics::kind;
constexpr metrics::family output_sent{"output_sent", kind::counter, "Messages acknowledged."};
constexpr metrics::family output_errors{"output_error", kind::counter, "Deliveries that failed."};
constexpr metrics::family output_latency{
    "eddy_output_duration_seconds", kind::histogram,
    "Time until an output acknowledged a delivery, or failed."};

}  // namespace

hosted_output::hosted_output(const output_plan& plan, scheduler& loop,
                             const pipeline_context& pipeline, child_outputs& children,
                             dead_letter_box set_aside)
    : host_{{loop, pipeline, plan.id}, children},
      set_aside_{std::move(set_aside)},
      plugin_{plan.instantiate()},
      traits_{plugin_->traits()},
      is_destination_{plugin_->children().empty()},
      sent_{host_.meter(output_sent)},
      errors_{host_.meter(output_errors)},
      latency_{host_.meter(output_latency)} {
  plugin_->open(host_);
}

future<outcome> hosted_output::write(delivery job) {
  if (job.origin->from != sender::input) return attempt(std::move(job));
  const bool mixed = is_destination_ && job.persistent && blocking_flag(job.messages) != nullptr &&
                     !std::ranges::all_of(job.messages, is_blocked);
  return mixed ? write_unblocked(std::move(job)) : enqueue(std::move(job));
}

/// One flagged message does not take the rest of its batch to the dead letters.
future<outcome> hosted_output::write_unblocked(delivery job) {
  auto blocked = job;
  std::erase_if(blocked.messages, std::not_fn(is_blocked));
  std::erase_if(job.messages, is_blocked);
  auto refusing = enqueue(std::move(blocked));
  auto writing = enqueue(std::move(job));
  co_await writing;
  co_return co_await refusing;
}

future<outcome> hosted_output::enqueue(delivery job) {
  const promise<outcome> done;
  const bool is_heavy = heavy(job.messages);
  queue_.emplace(arrivals_++, queued{std::move(job), done, is_heavy});
  advance();
  return done.get_future();
}

future<outcome> hosted_output::attempt(delivery job) {
  const auto origin = job.origin;
  const auto start = clock::now();
  auto earlier_answer = std::exchange(job.answer, std::nullopt);
  outcome ended;
  try {
    if (const auto* flagged = is_destination_ ? blocking_flag(job.messages) : nullptr) {
      ended.failure = refusal_of(*flagged);
    } else if (!prepared(job.messages, traits_.needs)) {
      auto ready = co_await prepare(job.messages, traits_.needs, host_.loop);
      if (!ready) ended.failure = std::move(ready.error());
    }
    if (!ended.failure) {
      const auto count = std::ssize(job.messages);
      auto writing = plugin_->write(std::move(job), host_);
      ended = co_await writing;
      if (!ended.failure) sent_.add(count);
    }
  } catch (const std::exception& thrown) {
    ended = outcome::failed({fault::processing, thrown.what()});
  }
  latency_.observe(clock::now() - start);
  if (ended.failure) {
    report(ended, *origin);
  } else if (!ended.answer) {
    ended.answer = std::move(earlier_answer);
  }
  co_return ended;
}

void hosted_output::report(outcome& ended, const exchange& origin) const {
  errors_.add();
  if (!is_destination_) return;
  auto& cause = *ended.failure;
  // Otherwise the caller's connection logs it, with the status that it led to.
  if (!origin.caller_waits() || origin.caller_gone.fired()) {
    const auto severity = origin.from == sender::mirror ? log::level::debug : log::level::warn;
    host_.log(severity, "output failed", &origin, {{"error", cause.summary}});
  }
  // A 4xx shows its reason to the caller, who has no business with our names.
  if (!cause.blames_caller()) {
    if (cause.quoting.empty()) cause.quoting = cause.summary;
    cause.summary = host_.self.name() + ": " + cause.summary;
  }
}

bool hosted_output::may_start(const queued& next) const {
  if (backing_off_) return false;
  // Work on a heavy message leaves the shard, where a light one would overtake it.
  const bool alone = is_destination_ && (next.heavy || heavy_under_way_);
  return under_way_ < (alone ? 1 : traits_.ordered_window);
}

void hosted_output::advance() {
  if (std::exchange(advancing_, true)) return;
  while (!queue_.empty() && may_start(queue_.begin()->second)) {
    auto next = queue_.extract(queue_.begin());
    run_queued(next.key(), std::move(next.mapped()));
  }
  advancing_ = false;
}

detached hosted_output::run_queued(std::uint64_t place, queued item) {
  ++under_way_;
  heavy_under_way_ = item.heavy;
  auto attempted = attempt(item.job);
  auto ended = co_await attempted;
  --under_way_;
  const bool ours = ended.failure && item.job.persistent && !ended.failure->set_aside;
  if (ours && !ended.failure->permanent() && item.job.origin->replays) {
    queue_.emplace(place, std::move(item));
    if (!backing_off_) back_off();
    co_return;
  }
  if (!ended.failure) gaps_.reset();
  advance();
  if (ours && set_aside_) {
    auto keeping = set_aside_(item.job, *ended.failure, host_);
    co_await keeping;
    ended.failure->set_aside = true;
  }
  item.done.set(std::move(ended));
}

detached hosted_output::back_off() {
  backing_off_ = true;
  co_await sleep(host_.loop, gaps_.next());
  backing_off_ = false;
  advance();
}

}  // namespace eddy::plugin
