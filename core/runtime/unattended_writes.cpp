// The part of `hosted_output` that retries, records and sets aside what nobody waits for.

#include <algorithm>
#include <map>
#include <set>

#include "core/message/backlog_entry.hpp"
#include "core/runtime/hosted_output.hpp"

namespace eddy::plugin {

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

  if (repeats_children_ && !issued.empty() && !item.results.failed(wanted).empty()) {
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
  co_return item.results.total(std::move(item.answer));
}

positions hosted_output::not_yet_delivered(const unattended_batch& item) const {
  auto wanted = item.results.all();
  const auto& entry = item.job.origin->entry;
  // A record is used once, so it is kept for the batch's return.
  if (entry && recorded_as_ != nullptr && !item.job.parent_recovers &&
      !will_be_reprocessed(*item.job.origin, item.job.messages)) {
    std::erase_if(wanted, [&](std::size_t i) {
      return entry->take_if_delivered(*recorded_as_, item.job.messages[i]);
    });
  }
  return wanted;
}

/// Fails the errored messages, and returns the others. Those that would be sent again anyway fail
/// too: all if the batch is to be processed again, and a whole family if the parent recovers.
future<positions> hosted_output::reject_errored(unattended_batch& item, positions pending) {
  const auto& job = item.job;
  const bool whole = will_be_reprocessed(*job.origin, job.messages);
  std::set<std::uint32_t> families;
  for (const auto& one : job.messages) {
    if (job.parent_recovers && job.processed && has_unhandled_error(one))
      families.insert(one.family);
  }
  positions errored;
  positions others;
  for (const auto i : pending) {
    const auto& one = job.messages[i];
    const bool fails = whole || has_unhandled_error(one) || families.contains(one.family);
    (fails ? errored : others).push_back(i);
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
    // What they waited behind has been dropped or diverted, or else holds up the lane by itself.
    if (item.results.failed(pending, &error::untried).size() == pending.size()) {
      auto next_turn = lanes_.requeue(item.place);
      co_await next_turn;
      attempts = 0;
      continue;
    }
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
  // A retry from here or from above passes the processors below again.
  if (!is_destination_) item.job.origin->reprocessed = true;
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
    auto keeping = set_aside_(letters, *ended.failure, host_, branches_);
    co_await keeping;
    ended.failure->state = disposal::set_aside;
    item.results.record(group, ended);
  }
}

}  // namespace eddy::plugin
