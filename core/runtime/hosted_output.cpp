#include "core/runtime/hosted_output.hpp"

#include <algorithm>
#include <deque>

#include "core/async/pause.hpp"

namespace eddy::plugin {
namespace {

using metrics::kind;
constexpr metrics::family output_sent{"output_sent", kind::counter, "Messages acknowledged."};
constexpr metrics::family output_errors{"output_error", kind::counter, "Deliveries that failed."};
constexpr metrics::family output_latency{
    "eddy_output_duration_seconds", kind::histogram,
    "Time until an output acknowledged a delivery, or failed."};

constexpr std::size_t max_batches_at_once = 100'000;

}  // namespace

hosted_output::hosted_output(const output_plan& plan, scheduler& loop,
                             const pipeline_context& pipeline, child_outputs& children,
                             dead_letter_sink set_aside)
    : host_{{loop, pipeline, plan.id}, children},
      set_aside_{std::move(set_aside)},
      plugin_{plan.instantiate()},
      traits_{plugin_->traits()},
      is_destination_{is_destination(*plugin_)},
      batches_at_once_{std::min(narrowest_window({&plan}), max_batches_at_once)},
      sent_{host_.meter(output_sent)},
      errors_{host_.meter(output_errors)},
      latency_{host_.meter(output_latency)} {
  plugin_->open(host_);
}

future<outcome> hosted_output::write(delivery&& job) {
  if (!job.extra_batches.empty()) return write_batches(std::move(job));
  if (job.origin->from != sender::input) return attempt(std::move(job));
  const bool mixed = is_destination_ && job.persistent &&
                     unhandled_error(job.messages) != nullptr &&
                     !std::ranges::all_of(job.messages, has_unhandled_error);
  return mixed ? write_separating_errored(std::move(job)) : enqueue(std::move(job));
}

future<outcome> hosted_output::write_batches(delivery job) {
  // An input's batches are all queued at once, so that no other delivery comes between them.
  const bool queues = job.origin->from == sender::input;
  auto batches = job.take_batches();
  std::deque<future<outcome>> in_flight;
  outcome all;
  for (auto next = batches.begin(); next != batches.end() || !in_flight.empty();) {
    if (next != batches.end() && (queues || in_flight.size() < batches_at_once_)) {
      in_flight.push_back(write({job.origin, std::move(*next++), std::nullopt, job.persistent}));
      continue;
    }
    auto ended = co_await in_flight.front();
    in_flight.pop_front();
    if (ended.answer && (next != batches.end() || !in_flight.empty())) {
      // Buffer the response. A stream would hold a connection that the other batches wait for.
      auto ready = co_await prepare(ended.answer->messages, body_use::whole, host_.loop);
      if (!ready) ended = outcome::failed({fault::delivery, ready.error().summary});
    }
    if (all.failure || ended.failure) {
      if (ended.failure) merge(all, std::move(ended));
      // An upstream's error response speaks only for its own batch, so start no more batches.
      next = batches.end();
    } else {
      extend(all.answer, std::move(ended.answer));
    }
  }
  if (!all.failure && !all.answer) all.answer = std::move(job.answer);
  co_return all;
}

/// Splits the batch, so that an errored message does not take the others to the dead letters.
future<outcome> hosted_output::write_separating_errored(delivery job) {
  auto errored = job;
  std::erase_if(errored.messages, std::not_fn(has_unhandled_error));
  std::erase_if(job.messages, has_unhandled_error);
  auto rejecting = enqueue(std::move(errored));
  auto writing = enqueue(std::move(job));
  co_await writing;
  co_return co_await rejecting;
}

future<outcome> hosted_output::enqueue(delivery job) {
  const promise<outcome> done;
  const bool is_heavy = heavy(job.messages);
  const auto lane_id = job.origin->lane;
  lanes_[lane_id].queue.emplace(arrivals_++, queued{std::move(job), done, is_heavy});
  advance(lane_id);
  return done.get_future();
}

future<outcome> hosted_output::start_writing(delivery&& job, std::ptrdiff_t& count) {
  if (const auto* errored = is_destination_ ? unhandled_error(job.messages) : nullptr) {
    return ready_future<outcome>(outcome::failed(as_permanent(*errored)));
  }
  if (!prepared(job.messages, traits_.needs)) return prepare_and_write(std::move(job), count);
  count = std::ssize(job.messages);
  return plugin_->write(std::move(job), host_);
}

future<outcome> hosted_output::prepare_and_write(delivery job, std::ptrdiff_t& count) {
  auto ready = co_await prepare(job.messages, traits_.needs, host_.loop);
  if (!ready) co_return outcome::failed(std::move(ready.error()));
  count = std::ssize(job.messages);
  auto writing = plugin_->write(std::move(job), host_);
  co_return co_await writing;
}

future<outcome> hosted_output::attempt(delivery&& job) {
  const auto origin = job.origin;
  const auto start = clock::now();
  auto earlier_answer = std::exchange(job.answer, std::nullopt);
  const auto& test_observer = host_.pipeline.test_observer;
  const auto given = test_observer ? job.messages : batch{};
  outcome ended;
  try {
    std::ptrdiff_t count = 0;
    auto writing = start_writing(std::move(job), count);
    ended = co_await writing;
    if (!ended.failure) sent_.add(count);
  } catch (const std::exception& thrown) {
    ended = outcome::failed({fault::processing, thrown.what()});
  }
  latency_.observe(clock::now() - start);
  if (test_observer) {
    test_observer(host_.self, *plugin_, given, ended.failure ? &*ended.failure : nullptr);
  }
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
  // If a caller is waiting, its request handler logs the failure, with the resulting status.
  if (!origin.caller_waits() || origin.caller_gone.fired()) {
    // A revoked message will be read again later.
    const bool harmless = origin.from == sender::mirror || (origin.revoked() && !cause.permanent());
    const auto severity = harmless ? log::level::debug : log::level::warn;
    host_.log(severity, "output failed", &origin, {{"error", cause.summary}});
  }
  // Name the output in the error, except in a 4xx, whose reason the caller can read.
  if (!cause.blames_caller()) {
    if (cause.sensitive.empty()) cause.sensitive = cause.summary;
    cause.summary = host_.self.name() + ": " + cause.summary;
  }
}

bool hosted_output::may_start(const lane& current) const {
  if (current.backing_off || current.queue.empty()) return false;
  // A heavy delivery is written alone. Its work leaves the shard, so a light one could overtake it.
  const bool alone =
      is_destination_ && (current.queue.begin()->second.heavy || current.heavy_in_flight);
  return current.in_flight < (alone ? 1 : traits_.ordered_window);
}

void hosted_output::advance(std::uint64_t lane_id) {
  auto& current = lanes_[lane_id];
  if (std::exchange(current.advancing, true)) return;
  while (may_start(current)) {
    auto next = current.queue.extract(current.queue.begin());
    run_queued(current, next.key(), std::move(next.mapped()));
  }
  current.advancing = false;
  if (current.queue.empty() && current.in_flight == 0 && !current.backing_off)
    lanes_.erase(lane_id);
}

detached hosted_output::run_queued(lane& current, std::uint64_t arrival, queued item) {
  const auto origin = item.job.origin;
  outcome ended;
  if (origin->revoked()) {
    ended.failure = revoked_error();
  } else {
    ++current.in_flight;
    current.heavy_in_flight = item.heavy;
    auto attempted = attempt(delivery{item.job});
    ended = co_await attempted;
    --current.in_flight;
  }
  const bool last_resort = ended.failure && item.job.persistent && !ended.failure->set_aside &&
                           !(ended.answer && origin->replies);
  if (last_resort && !ended.failure->permanent() && origin->replays && !origin->revoked()) {
    current.queue.emplace(arrival, std::move(item));
    current.not_before = std::max(current.not_before, from_now(ended.failure->retry_after));
    if (!current.backing_off) back_off(current, origin);
    co_return;
  }
  if (!ended.failure) current.gaps.reset();
  advance(origin->lane);
  if (last_resort && set_aside_ && !left_to_input(*ended.failure, *origin)) {
    auto keeping = set_aside_(item.job, *ended.failure, host_);
    co_await keeping;
    ended.failure->set_aside = true;
  }
  item.done.set(std::move(ended));
}

detached hosted_output::back_off(lane& current, std::shared_ptr<const exchange> waiting) {
  current.backing_off = true;
  co_await pause(host_.loop, current.gaps.next(), *waiting);
  while (clock::now() < current.not_before && !waiting->revoked()) {
    co_await pause(host_.loop, current.not_before - clock::now(), *waiting);
  }
  current.backing_off = false;
  advance(waiting->lane);
}

}  // namespace eddy::plugin
