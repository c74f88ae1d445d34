// The part of `hosted_output` that writes what processors have made, and tells the sender which of
// its own messages failed.

#include <algorithm>
#include <deque>
#include <utility>

#include "core/runtime/hosted_output.hpp"

namespace eddy::plugin {
namespace {

/// Returns the family of each message of all the batches.
positions families_of(const std::vector<batch>& batches) {
  positions families;
  for (const auto& all : batches) {
    for (const auto& one : all) families.push_back(one.family);
  }
  return families;
}

/// A sent message has failed if any of its family has. One that was deleted counts as delivered.
message_failures trace_back(const message_failures& failures, const positions& made,
                            const positions& sent) {
  message_failures by_family(sent.size());
  for (std::size_t i = 0; i < failures.size(); ++i) {
    by_family[made[i]] = more_urgent(std::move(by_family[made[i]]), failures[i]);
  }
  message_failures traced;
  for (const auto name : sent) traced.push_back(by_family[name]);
  return traced;
}

/// Whether a sent message may have failed for the sake of another.
bool shares_failure(const message_failures& traced, const positions& sent) {
  for (std::size_t i = 0; i < sent.size(); ++i) {
    if (traced[i] && sent[i] != i) return true;
  }
  return false;
}

/// A batch that is being written, and its messages' positions among those of all the batches.
struct started_batch {
  positions places;
  future<outcome> ended;
};

}  // namespace

future<outcome> hosted_output::write_processed(delivery job) {
  const auto& origin = *job.origin;
  if (origin.unattended()) job.number_messages();
  auto batches = job.take_batches();
  positions sent;
  if (job.lineage) {
    if (origin.has_duplicates) job.lineage->join_all();
    sent = job.lineage->resolve(batches);
  } else {
    for (auto& all : batches) {
      for (auto& one : all) one.family = 0;
    }
  }
  const auto made = families_of(batches);
  job.receipts = job.receipts.traced(sent, made);

  auto writing = write_batches(job, std::move(batches), made.size());
  auto ended = co_await writing;
  const auto failures = std::exchange(ended.by_message, {});
  if (!ended.failure && !ended.answer) ended.answer = std::move(job.answer);
  if (ended.failure && job.lineage) {
    ended.by_message = trace_back(failures, made, sent);
    if (origin.members > 1 && shares_failure(ended.by_message, sent)) mark_collective(ended);
  }
  co_return ended;
}

future<outcome> hosted_output::write_batches(const delivery& job, std::vector<batch> batches,
                                             std::size_t count) {
  // An input's batches are all queued at once, so that no other delivery comes between them.
  const bool queues = job.origin->unattended();
  // If all the batches will come back, none is written now.
  const auto returning = std::ranges::find_if(batches, [&](const batch& one) {
    return rejects_errored_ && will_be_reprocessed(*job.origin, one);
  });
  if (returning != batches.end()) {
    auto one = job.without_messages();
    one.messages = std::move(*returning);
    auto rejecting = write_batch(std::move(one));
    auto ended = co_await rejecting;
    ended.by_message.assign(count,
                            ended.failure ? std::make_shared<error>(*ended.failure) : nullptr);
    co_return ended;
  }

  std::deque<started_batch> in_flight;
  batch_results results{count};
  std::size_t started = 0;
  outcome all;
  for (auto next = batches.begin(); next != batches.end() || !in_flight.empty();) {
    if (next != batches.end() && (queues || in_flight.size() < batches_at_once_)) {
      auto places = positions_from(started, next->size());
      started += places.size();
      auto one = job.without_messages();
      one.messages = std::move(*next++);
      one.receipts = job.receipts.part(places);
      in_flight.push_back({std::move(places), write_batch(std::move(one))});
      continue;
    }
    auto ended = co_await in_flight.front().ended;
    const auto places = std::move(in_flight.front().places);
    in_flight.pop_front();
    if (ended.answer && (next != batches.end() || !in_flight.empty())) {
      // Buffer the response. A stream would hold a connection that the other batches wait for.
      auto ready = co_await prepare(ended.answer->messages, body_use::whole, host_.loop);
      if (!ready) ended = outcome::failed({fault::delivery, ready.error().summary});
    }
    results.record(places, ended);
    if (ended.failure) {
      // The other batches matter only if they are other senders'. An upstream's error response
      // speaks only for its own batch.
      if (ended.answer || !job.lineage) next = batches.end();
      merge(all, std::move(ended));
    } else if (!all.failure) {
      extend(all.answer, std::move(ended.answer));
    }
  }
  if (all.failure) {
    results.record(positions_from(started, count - started), outcome::failed(*all.failure));
    all.by_message = results.total().by_message;
  }
  co_return all;
}

}  // namespace eddy::plugin
