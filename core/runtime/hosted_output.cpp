#include "core/runtime/hosted_output.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "core/message/backlog_entry.hpp"
#include "core/plugin/buffer_stage.hpp"

namespace eddy::plugin {
namespace {

using metrics::kind;
constexpr metrics::family output_sent{"output_sent", kind::counter, "Messages acknowledged."};
constexpr metrics::family output_errors{"output_error", kind::counter, "Deliveries that failed."};
constexpr metrics::family output_latency{
    "eddy_output_duration_seconds", kind::histogram,
    "Time until an output acknowledged a delivery, or failed."};

constexpr std::size_t max_batches_at_once = 100'000;

/// Whether the output is the last that can fail a message. Its batching policy stands in for it.
bool settles_messages(const output& one) {
  if (one.batcher() != nullptr && !one.traits().stores) return false;
  return is_destination(one) || one.traits().resends || one.traits().drops_failures ||
         dynamic_cast<const buffer_stage*>(&one) != nullptr;
}

/// Whether the output may take its children's failures, so that a retry starts again from it.
bool repeats_children(const output& one) {
  const auto traits = one.traits();
  return traits.resends || traits.drops_failures ||
         (traits.fans_out && !traits.copies_to_all && !traits.routes);
}

/// Whether a processor's service failed on a message, so that the batch will be processed again.
bool will_return(const exchange& origin, const batch& messages) {
  return origin.from == sender::source && origin.on_failure.retries &&
         service_error(messages) != nullptr;
}

/// Marks the permanent failures of a batch that cannot be pinned on one of its members.
void mark_collective(outcome& ended, bool several, bool merged) {
  const auto is_final = [](const error& cause) {
    return cause.permanent() && cause.state == disposal::open;
  };
  // An errored message is at fault itself.
  const bool as_one = several && ended.by_message.empty() && !ended.failure->source;
  if (!merged && !as_one) return;
  ended.failure->collective |= is_final(*ended.failure);
  for (auto& own : ended.by_message) {
    if (!own || own->collective || !is_final(*own)) continue;
    auto marked = std::make_shared<error>(*own);
    marked->collective = true;
    own = std::move(marked);
  }
}

}  // namespace

hosted_output::hosted_output(const output_plan& plan, scheduler& loop,
                             const pipeline_context& pipeline, child_outputs& children,
                             dead_letter_sink set_aside)
    : plugin_{plan.instantiate()},
      children_{*plugin_, children},
      host_{{loop, pipeline, plan.id}, children_},
      set_aside_{std::move(set_aside)},
      traits_{plugin_->traits()},
      is_destination_{is_destination(*plugin_)},
      rejects_errored_{always_rejects_errored(*plugin_)},
      names_destinations_{names_destinations(*plugin_)},
      recorded_as_{settles_messages(*plugin_) ? plan.source.get() : nullptr},
      branches_{repeats_children(*plugin_) ? branch_list{*plugin_, plan.id} : branch_list{}},
      batches_at_once_{std::min(narrowest_window({&plan}), max_batches_at_once)},
      sent_{host_.meter(output_sent)},
      errors_{host_.meter(output_errors)},
      latency_{host_.meter(output_latency)},
      lanes_{loop, traits_.ordered_window},
      // A window of one only keeps an order, which these retries do not have.
      retries_{loop, traits_.ordered_window > 1 ? traits_.ordered_window
                                                : retry_scheduler::default_width} {
  plugin_->open(host_);
}

future<outcome> hosted_output::write(delivery&& job) {
  if (job.processed && job.origin->unattended()) job.number_messages();
  return job.extra_batches.empty() ? write_batch(std::move(job)) : write_batches(std::move(job));
}

future<outcome> hosted_output::write_batch(delivery&& job) {
  return job.origin->unattended() ? write_unattended(std::move(job)) : attempt(std::move(job));
}

future<outcome> hosted_output::write_batches(delivery job) {
  // An input's batches are all queued at once, so that no other delivery comes between them.
  const bool queues = job.origin->unattended();
  auto batches = job.take_batches();
  if (rejects_errored_) {
    // All the batches will come back, so none is written now.
    const auto failed = std::ranges::find_if(
        batches, [&](const batch& one) { return will_return(*job.origin, one); });
    if (failed != batches.end()) batches = {batch{std::move(*failed)}};
  }
  std::deque<future<outcome>> in_flight;
  outcome all;
  for (auto next = batches.begin(); next != batches.end() || !in_flight.empty();) {
    if (next != batches.end() && (queues || in_flight.size() < batches_at_once_)) {
      auto one = job.without_messages();
      one.messages = std::move(*next++);
      in_flight.push_back(write_batch(std::move(one)));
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

future<outcome> hosted_output::write_unattended(delivery job) {
  // A heavy delivery is written alone. Its work leaves the shard, so a light one could overtake it.
  lane_queue::place place{job.origin, retries_.next_arrival(),
                          is_destination_ && heavy(job.messages), job.terms.gaps};
  const batch_results none{job.messages.size()};
  unattended_batch item{std::move(job), std::move(place), none};
  const auto issued = branches_.issue(item.job);
  const auto wanted = not_yet_delivered(item);
  auto pending = wanted;
  if (rejects_errored_ && unhandled_error(item.job.messages) != nullptr) {
    auto rejecting = reject_errored(item, std::move(pending));
    pending = co_await rejecting;
  }
  if (!pending.empty()) {
    auto writing = write_in_lane(item, std::move(pending));
    co_await writing;
  }
  for (auto& retry : item.retrying) co_await retry;
  if (set_aside_ && !item.results.failed(wanted).empty()) {
    auto keeping = set_aside(item);
    co_await keeping;
  }

  if (!issued.empty() && !item.results.failed(wanted).empty()) {
    branches_.save(item.job, issued);
  }
  if (const auto& entry = item.job.origin->entry;
      entry && recorded_as_ != nullptr && !item.job.parent_recovers) {
    batch delivered;
    for (const auto i : wanted) {
      // A dead letter is this output's last word on a message too.
      const auto* cause = item.results.failure(i);
      if (cause == nullptr || cause->state == disposal::set_aside) {
        delivered.push_back(std::move(item.job.messages[i]));
      }
    }
    entry->record_delivered(*recorded_as_, std::move(delivered));
  }
  auto ended = item.results.total(std::move(item.answer));
  if (item.job.processed) ended.by_message.clear();
  co_return ended;
}

positions hosted_output::not_yet_delivered(const unattended_batch& item) const {
  auto wanted = item.results.all();
  const auto& entry = item.job.origin->entry;
  // A record is used once, so it is kept for the batch's return.
  if (entry && recorded_as_ != nullptr && !item.job.parent_recovers &&
      !will_return(*item.job.origin, item.job.messages)) {
    std::erase_if(wanted, [&](std::size_t i) {
      return entry->take_if_delivered(*recorded_as_, item.job.messages[i]);
    });
  }
  return wanted;
}

/// Fails the errored messages, and returns the others. None is written if all would be sent again
/// anyway: to be processed again, or because the parent cannot tell them apart.
future<positions> hosted_output::reject_errored(unattended_batch& item, positions pending) {
  const auto& job = item.job;
  const bool whole =
      (job.parent_recovers && job.processed) || will_return(*job.origin, job.messages);
  positions errored;
  positions others;
  for (const auto i : pending) {
    (whole || has_unhandled_error(job.messages[i]) ? errored : others).push_back(i);
  }
  if (errored.empty()) co_return others;
  auto rejecting = write_part(item, std::move(errored));
  co_await rejecting;
  co_return others;
}

future<void> hosted_output::write_in_lane(unattended_batch& item, positions pending) {
  auto turn = lanes_.enter(item.place);
  co_await turn;
  const bool unordered = item.job.origin->unordered();
  if (unordered) pending = hold_blocked(item, std::move(pending));
  for (unsigned attempts = 1; !pending.empty(); ++attempts) {
    auto writing = write_part(item, std::move(pending));
    pending = co_await writing;
    if (unordered || pending.empty()) break;
    auto cause = *item.results.total().failure;
    auto again = lanes_.retry(item.place, cause, attempts, plugin_->refusal(nullptr).has_value());
    if (again) {
      co_await *again;
      count_retry(item.job);
    } else {
      cause.marked_permanent = false;
      cause.state = disposal::deferred;
      item.results.record(std::exchange(pending, {}), outcome::failed(std::move(cause)));
    }
  }
  // Before the lane moves on, so that the next delivery finds the destination down.
  if (!pending.empty()) retry_apart(item, pending);
  lanes_.leave(item.place, pending.empty());
}

future<positions> hosted_output::write_part(unattended_batch& item, positions part) {
  outcome ended;
  if (item.job.origin->revoked()) {
    ended.failure = revoked_error();
  } else {
    auto attempted = attempt(part_of(item.job, part));
    ended = co_await attempted;
  }
  item.results.record(part, ended);
  item.answer = std::move(ended.answer);
  for (const auto i : part) {
    if (retries_.idle()) break;
    if (item.results.failure(i) == nullptr) retries_.record_success(destination_key(item, i));
  }
  if (!ended.failure) co_return positions{};
  co_return item.results.failed(part, [&](const error& cause) {
    return decide(cause, item.job, item.answer.has_value()) == verdict::retry;
  });
}

/// Makes the messages whose destination is down wait without an attempt, and returns the others.
positions hosted_output::hold_blocked(unattended_batch& item, positions pending) {
  if (retries_.idle() || !host_retries(item.job)) return pending;
  positions free;
  std::map<retry_scheduler::key, std::pair<retry_scheduler::failure, positions>> held;
  for (const auto i : pending) {
    const auto* blocker = retries_.blocker(destination_key(item, i));
    // Where messages can take different ways, one way's failure says nothing about another. A
    // failure that a parent takes must reach it.
    if (blocker == nullptr || (!names_destinations_ && blocker->kind != failure_class::down) ||
        decide(blocker->cause, item.job) != verdict::retry) {
      free.push_back(i);
    } else {
      held.try_emplace(blocker->destination, *blocker, positions{})
          .first->second.second.push_back(i);
    }
  }
  // Destinations that are named by the same batch may return at different times.
  for (auto& [destination, group] : held) {
    item.retrying.push_back(retry_unordered(item, std::move(group.second), group.first, false));
  }
  return free;
}

/// Starts the retries of `failed`. Messages that failed in one call stay together.
void hosted_output::retry_apart(unattended_batch& item, const positions& failed) {
  for (const auto& group : item.results.by_failure(failed)) {
    item.retrying.push_back(retry_unordered(item, group, failure_at(item, group.front()), true));
  }
}

future<void> hosted_output::retry_unordered(unattended_batch& item, positions part,
                                            retry_scheduler::failure last, bool tried) {
  retry_scheduler::ticket own{item.job.origin.get(), item.place.arrival};
  if (const auto* gaps = item.job.terms.gaps) own.own_gaps = *gaps;
  for (;; tried = true) {
    auto waiting = retries_.wait(own, std::move(last), tried);
    if (auto cause = co_await waiting) {
      item.results.record(part, outcome::failed(std::move(*cause)));
      co_return;
    }
    if (tried) count_retry(item.job);
    auto writing = write_part(item, part);
    auto again = co_await writing;
    if (again.empty()) {
      // A refusal is an answer too, and shows that the destination is up.
      const auto* cause = item.results.failure(part.front());
      co_return retries_.finish(own, cause == nullptr || cause->kind == fault::refused);
    }
    part = std::move(again);
    last = failure_at(item, part.front());
  }
}

void hosted_output::count_retry(const delivery& job) {
  if (job.terms.gaps == nullptr) return;
  if (!retried_) retried_ = host_.meter(output_retries);
  retried_.add();
}

retry_scheduler::key hosted_output::destination_key(const unattended_batch& item,
                                                    std::size_t position) const {
  return std::hash<std::string>{}(plugin_->destination_of(item.job.messages, position));
}

retry_scheduler::failure hosted_output::failure_at(const unattended_batch& item,
                                                   std::size_t position) const {
  const auto& cause = *item.results.failure(position);
  const auto kind = classify(cause, plugin_->refusal(nullptr).has_value());
  auto destination = destination_key(item, position);
  // A part of a destination, such as a partition, is known only by the text that names it.
  if (kind != failure_class::down && cause.kind == fault::unavailable) {
    destination ^= std::hash<std::string>{}(cause.summary);
  }
  return {cause, kind, destination};
}

future<void> hosted_output::set_aside(unattended_batch& item) {
  // A batch that goes back to its input is read again, and would be set aside twice.
  const auto is_final = [&](const error& cause) {
    return decide(cause, item.job, item.answer.has_value()) == verdict::set_aside;
  };
  if (!is_final(*item.results.total().failure)) co_return;
  const auto failed = item.results.failed(item.results.all(), is_final);
  for (const auto& group : item.results.by_failure(failed)) {
    const auto letters = part_of(item.job, group);
    auto ended = outcome::failed(*item.results.failure(group.front()));
    auto keeping = set_aside_(letters, *ended.failure, host_);
    co_await keeping;
    ended.failure->state = disposal::set_aside;
    item.results.record(group, ended);
  }
}

future<outcome> hosted_output::start_writing(delivery&& job, std::ptrdiff_t& count) {
  // A fan-out that passed such a message on would make a dead letter of it in each branch.
  const bool rejects = is_destination_ || (rejects_errored_ && job.origin->unattended());
  if (const auto* errored = rejects ? unhandled_error(job.messages) : nullptr) {
    if (const auto* mendable = job.origin->unattended() ? service_error(job.messages) : nullptr) {
      errored = mendable;
    }
    return ready_future<outcome>(outcome::failed(as_permanent(*errored)));
  }
  if (!prepared(job.messages, traits_.needs)) {
    const auto& request = job.origin->request;
    const bool may_stream = traits_.buffers_to_resend && request && request->grpc;
    if (!may_stream) return prepare_and_write(std::move(job), count);
  }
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
  const bool several = job.messages.size() > 1;
  const bool sender_matches = origin->unattended() || !job.processed;
  const auto start = clock::now();
  auto earlier_answer = std::exchange(job.answer, std::nullopt);
  const auto& test_observer = host_.pipeline.test_observer;
  const auto given = test_observer ? job.messages : batch{};
  outcome ended;
  try {
    std::ptrdiff_t count = 0;
    auto writing = start_writing(std::move(job), count);
    ended = co_await writing;
    sent_.add(ended.failure ? std::ranges::count(ended.by_message, nullptr) : count);
  } catch (const std::exception& thrown) {
    ended = outcome::failed({fault::processing, thrown.what()});
  }
  latency_.observe(clock::now() - start);
  if (test_observer) {
    test_observer(host_.self, *plugin_, given, ended.failure ? &*ended.failure : nullptr);
  }
  if (ended.failure) {
    if (origin->members > 1) mark_collective(ended, several, origin->merged);
    if (origin->entry && is_collective(*ended.failure, *origin))
      origin->entry->failed_collectively();
    if (!sender_matches) ended.by_message.clear();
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
    const bool cancelled = traits_.responds && origin.caller_gone.fired() &&
                           (cause.kind == fault::unavailable || cause.kind == fault::too_slow);
    // A revoked message will be read again later.
    const bool harmless =
        cancelled || origin.from == sender::mirror || (origin.revoked() && !cause.permanent());
    const auto severity = harmless ? log::level::debug : log::level::warn;
    host_.log(severity, "output failed", &origin, {{"error", cause.summary}});
  }
  name_output(cause);
  // Messages that shared a failure still do.
  std::shared_ptr<const error> original;
  std::shared_ptr<error> named;
  for (auto& own : ended.by_message) {
    if (!own) continue;
    if (own != original) {
      original = own;
      named = std::make_shared<error>(*own);
      name_output(*named);
    }
    own = named;
  }
}

/// Names the output in the error, except in a 4xx, whose reason the caller can read.
void hosted_output::name_output(error& cause) const {
  if (cause.blames_caller()) return;
  if (cause.sensitive.empty()) cause.sensitive = cause.summary;
  cause.summary = host_.self.name() + ": " + cause.summary;
}

}  // namespace eddy::plugin
