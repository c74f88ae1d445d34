#include "plugins/lib/batching/batch_sender.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/async/pause.hpp"
#include "core/message/exchange_state.hpp"
#include "plugins/lib/callers/detached_exchange.hpp"

namespace eddy::batching {
namespace {

bool is_revoked(const member& one) { return one.job.origin->revoked(); }

bool is_revocable(const member& one) { return one.job.origin->revocation != nullptr; }

/// Chooses the messages of the member's next attempt.
void begin_attempt(member& one) {
  const bool first = one.pending.empty();
  one.pending = one.results.all();
  // Each output skips what the member's progress says that it has.
  if (one.progress) {
    one.progress->restart();
  } else if (!first) {
    one.pending = one.results.failed(one.pending);
  }
}

}  // namespace

std::size_t remove_revoked(members& all, scheduler& loop) {
  std::size_t count = 0;
  if (std::ranges::none_of(all, is_revoked)) return count;
  for (auto& one : std::exchange(all, {})) {
    if (!is_revoked(one)) {
      all.push_back(std::move(one));
      continue;
    }
    count += one.job.messages.size();
    loop.post([done = one.done] { done.set(outcome::failed(revoked_error())); });
  }
  return count;
}

batch_sender::batch_sender(const downstream& next, const plugin::output_host& here)
    : next_{next}, host_{here}, revocation_check_{here.loop, [this] { watch_revocations(); }} {}

member batch_sender::admit(delivery job) const {
  auto issued = next_.branches.issue(job);
  return {.job = std::move(job), .issued = std::move(issued)};
}

void batch_sender::complete(member& one) const {
  auto ended = one.results.total();
  if (ended.failure) next_.branches.save(one.job, one.issued);
  one.done.set(std::move(ended));
}

void batch_sender::watch_revocations() {
  for (const auto& [all, control] : revocable_) {
    if (std::ranges::any_of(*all, is_revoked)) control->requested = true;
  }
  if (!revocable_.empty()) revocation_check_.set(from_now(cancellation_latency));
}

future<outcome> batch_sender::pass_on(delivery job) const {
  if (job.origin->caller_waits()) {
    job.origin = callers::detached_exchange_for(*job.origin);
    callers::detach(job.messages, *job.origin);
  }
  return host_.children.send(0, std::move(job));
}

delivery batch_sender::combine(members& all, const std::shared_ptr<exchange>& origin,
                               combined_entry* entry) const {
  delivery combined{.origin = origin, .parent_recovers = all.front().job.parent_recovers};
  combined.terms = all.front().job.terms;
  for (const auto& one : all) {
    const auto& own = *one.job.origin;
    origin->deadline = std::max(origin->deadline.load(), own.deadline.load());
    origin->members += std::max(own.members, 1U);
    if (own.merged) origin->merged = true;
    if (own.observed()) origin->has_observed_members = true;
  }
  for (auto& one : all) {
    const auto& own = *one.job.origin;
    begin_attempt(one);
    if (!next_.branches.empty()) {
      combined.receipts.append(one.job.receipts.part(one.pending), one.pending.size());
    }
    for (const auto i : one.pending) combined.messages.push_back(one.job.messages[i]);
    const auto added = std::span{combined.messages}.last(one.pending.size());
    callers::detach(added, *origin, own.members == 0 ? std::optional{own.lane} : std::nullopt);
    if (entry == nullptr) continue;
    if (next_.delivers_in_part) {
      if (!one.progress) one.progress = std::make_shared<journal::progress_entry>(own.entry);
      entry->add(one.progress, one.job.messages);
    } else if (own.entry) {
      entry->add(own.entry);
    }
  }
  return combined;
}

auto batch_sender::send(members all, std::uint64_t lane, std::shared_ptr<recall> control)
    -> future<remainder> {
  const auto& first = *all.front().job.origin;
  const auto origin = callers::detached_exchange_for(first);
  origin->members = 0;
  origin->revocation = {control, &control->requested};
  std::shared_ptr<combined_entry> entry;
  if (first.unattended()) {
    const bool takes_turns = next_.needs_turns && keeps_order(first);
    origin->entry = entry =
        std::make_shared<combined_entry>(!first.unordered(), takes_turns, control);
  }
  auto combined = combine(all, origin, entry.get());
  origin->lane = lane;
  const auto count = combined.messages.size();

  auto watched = revocable_.end();
  if (std::ranges::any_of(all, is_revocable)) {
    if (revocable_.empty()) revocation_check_.set(from_now(cancellation_latency));
    watched = revocable_.insert(revocable_.end(), {&all, control.get()});
  }
  auto sending = host_.children.send(0, std::move(combined));
  const auto ended = co_await sending;
  if (watched != revocable_.end()) revocable_.erase(watched);
  if (origin->has_state()) co_await origin->state().completion.run(!ended.failure, host_.loop);

  const bool each = ended.by_message.size() == count;
  remainder rest{.suspect = entry && entry->caused_recall()};
  auto next = ended.by_message.begin();
  for (auto& one : all) {
    outcome own{ended.failure};
    if (each) {
      const auto start = std::exchange(next, next + std::ssize(one.pending));
      own = outcome::of_each({start, next});
    }
    one.results.record(one.pending, own);
    // The batch may have been handed back, or have failed for the sake of another member.
    const auto& cause = own.failure;
    const bool suspect = cause && (cause->state == disposal::deferred ||
                                   (cause->permanent() && cause->state != disposal::set_aside &&
                                    all.size() > 1 && (!each || cause->collective)));
    // No branch sets a message aside once its batch is recalled. Doing so here would make a dead
    // letter for all the branches.
    const bool recalled = control->requested && cause && cause->state != disposal::set_aside &&
                          (!cause->permanent() || next_.delivers_in_part);
    if (!suspect && !recalled) {
      complete(one);
      continue;
    }
    rest.suspect |= suspect;
    rest.unfinished.push_back(std::move(one));
  }
  co_return rest;
}

future<void> batch_sender::send_alone(member one) const {
  begin_attempt(one);
  auto again = part_of(one.job, one.pending);
  if (one.progress) {
    const auto own = callers::detached_exchange_for(*again.origin);
    own->entry = one.progress;
    again.origin = own;
  }
  const auto origin = again.origin;
  auto sending = pass_on(std::move(again));
  const auto ended = co_await sending;
  if (one.progress && origin->has_state()) {
    co_await origin->state().completion.run(!ended.failure, host_.loop);
  }
  one.results.record(one.pending, ended);
  complete(one);
}

}  // namespace eddy::batching
