#include "plugins/lib/batching/batch_stage.hpp"

#include <algorithm>
#include <random>

#include "bloblang/batch_memo.hpp"
#include "core/async/pause.hpp"
#include "core/message/exchange_state.hpp"
#include "core/plugin/lint.hpp"
#include "core/runtime/batch_results.hpp"
#include "plugins/lib/callers/detached_exchange.hpp"
#include "plugins/lib/callers/unanswered.hpp"

namespace eddy::batching {
namespace {

/// The size limit of a batch whose policy has no `count`.
constexpr std::size_t max_batch_size = 65'536;

}  // namespace

batch_stage::batch_stage(batch_policy policy) : policy_{std::move(policy)} {
  after = policy_.processors;
  if (policy_.period == duration{}) policy_.period.reset();
}

void batch_stage::resolve(const plugin::graph_node& here, plugin::graph_nodes /*all*/) const {
  downstream_->add(here);
}

void batch_stage::lint(const plugin::graph_node& here, plugin::lint_context& found) const {
  if (policy_.count == 1 || !callers::follows_route(here)) return;
  if (downstream_->responds) {
    found.warning(here, "each request is a batch of its own here, since a response is made of it");
  } else if (!policy_.period) {
    found.warning(here, "without a period, a caller may wait for a full batch until its timeout");
  }
}

std::size_t batch_stage::max_held() const {
  // One batch fills while the one before is being sent.
  return policy_.count != 0 ? 2 * policy_.count : max_batch_size;
}

future<outcome> batch_stage::write(delivery job, const plugin::output_host& here) {
  const auto& origin = *job.origin;
  if (downstream_->responds && origin.wants_response())
    return here.children.send(0, std::move(job));
  // An errored message must not fail the rest of a batch, or be merged into a good message.
  if (unhandled_error(job.messages) != nullptr) return send_alone(std::move(job));
  auto& filling =
      pending_[{origin.from, job.parent_recovers, origin.on_failure.retries, origin.unordered()}];
  filling.count += job.messages.size();
  if (policy_.byte_size != 0) {
    for (const auto& one : job.messages) filling.bytes += one.body()->bytes.size();
  }
  const bool complete =
      ends_batch(filling, job.messages) || (draining_ && origin.from != sender::source);
  auto done = filling.members.emplace_back(member{std::move(job)}).done.get_future();
  if (origin.revocation && !watching_revocations_) watch_revocations();
  if (complete) {
    dispatch(filling);
  } else if (filling.members.size() == 1 && policy_.period) {
    if (!filling.period) {
      filling.period = std::make_shared<net::timer>(here.loop, [&] { dispatch(filling); });
    }
    filling.period->set(from_now(next_period()));
  }
  return done;
}

bool batch_stage::ends_batch(const pending& filling, const batch& added) const {
  if (filling.count >= (policy_.count != 0 ? policy_.count : max_batch_size)) return true;
  if (policy_.byte_size != 0 && filling.bytes >= policy_.byte_size) return true;
  const bloblang::batch_memo memo;
  for (std::size_t i = 0; i < added.size() && !policy_.check.empty(); ++i) {
    const auto verdict = policy_.check.query(added, i);
    if (verdict && verdict->is_bool() && verdict->as_bool()) return true;
    if (!verdict) {
      host_->log(log::level::error, "the batching check failed", added[i].meta.origin(),
                 {{"error", verdict.error().summary}});
    }
  }
  return false;
}

duration batch_stage::next_period() const {
  thread_local std::minstd_rand random{std::random_device{}()};
  const auto extra = policy_.jitter * std::generate_canonical<double, 32>(random);
  return *policy_.period + std::chrono::duration_cast<duration>(*policy_.period * extra);
}

void batch_stage::flush(bool last) {
  // A stalled source needs no flush if a batch in flight, or the period, will unblock it.
  if (!last && (in_flight_ != 0 || (policy_.period && !draining_))) return;
  for (auto& [key, filling] : pending_) {
    if (std::get<sender>(key) == sender::source) dispatch(filling);
  }
}

void batch_stage::drain() {
  draining_ = true;
  for (auto& [key, filling] : pending_) {
    if (std::get<sender>(key) != sender::source) dispatch(filling);
  }
}

/// Fails revoked deliveries now, so that they neither keep their input waiting nor fail the batch.
void batch_stage::fail_revoked(pending& filling) {
  const auto stays = [](const member& one) { return !one.job.origin->revoked(); };
  if (std::ranges::all_of(filling.members, stays)) return;
  for (auto& one : std::exchange(filling.members, {})) {
    if (stays(one)) {
      filling.members.push_back(std::move(one));
      continue;
    }
    filling.count -= one.job.messages.size();
    host_->loop.post([done = one.done] { done.set(outcome::failed(revoked_error())); });
  }
}

void batch_stage::watch_revocations() {
  if (!revocation_check_) {
    revocation_check_ = std::make_shared<net::timer>(host_->loop, [this] {
      watching_revocations_ = false;
      for (auto& [key, filling] : pending_) {
        fail_revoked(filling);
        if (!filling.members.empty()) watch_revocations();
      }
      const auto is_revoked = [](const member& one) { return one.job.origin->revoked(); };
      for (const auto& [members, revocation] : sent_) {
        if (std::ranges::any_of(*members, is_revoked)) *revocation = true;
      }
      if (!sent_.empty()) watch_revocations();
    });
  }
  watching_revocations_ = true;
  revocation_check_->set(from_now(cancellation_latency));
}

void batch_stage::dispatch(pending& complete) {
  fail_revoked(complete);
  if (complete.period) complete.period->cancel();
  complete.count = complete.bytes = 0;
  if (complete.members.empty()) return;
  if (!takes_turns(complete.members.front())) {
    std::ignore = send(std::exchange(complete.members, {}));
    return;
  }
  turns_.add(std::exchange(complete.members, {}));
  send_in_turns();
}

bool batch_stage::takes_turns(const member& one) const {
  const auto& origin = *one.job.origin;
  return downstream_->needs_turns && origin.from == sender::source && !origin.unordered();
}

detached batch_stage::send_in_turns() {
  if (std::exchange(sending_in_turns_, true)) co_return;
  for (auto members = turns_.take(); !members.empty(); members = turns_.take()) {
    pending next{.members = std::move(members)};
    fail_revoked(next);
    if (next.members.empty()) continue;
    if (next.members.front().job.origin->revocation && !watching_revocations_) watch_revocations();
    auto sending = send(std::move(next.members));
    co_await sending;
  }
  sending_in_turns_ = false;
}

future<outcome> batch_stage::send_alone(delivery job) {
  if (job.origin->caller_waits()) {
    job.origin = callers::detached_exchange_for(*job.origin);
    callers::detach(job.messages, *job.origin);
  }
  return host_->children.send(0, std::move(job));
}

delivery batch_stage::combine(const sent_batch& sent) const {
  auto& members = *sent.members;
  const auto& first = members.front().job;
  const auto origin = callers::detached_exchange_for(*first.origin);
  origin->lane = 0;
  origin->revocation = sent.revocation;
  origin->on_failure.owner = failure_owner::input;
  const bool tracks = downstream_->fans_out && first.origin->unattended();
  const auto entries =
      std::make_shared<combined_entry>(!first.origin->unordered(), takes_turns(members.front()));
  if (tracks || first.origin->entry || takes_turns(members.front())) origin->entry = entries;
  delivery combined{.origin = origin, .parent_recovers = first.parent_recovers};
  for (auto& [job, done, progress] : members) {
    origin->deadline = std::max(origin->deadline.load(), job.origin->deadline.load());
    combined.messages.insert(combined.messages.end(), job.messages.begin(), job.messages.end());
    if (tracks) {
      progress = std::make_shared<member_entry>(job.origin->entry);
      entries->add(progress, job.messages);
    } else if (job.origin->entry) {
      entries->add(job.origin->entry);
    }
  }
  callers::detach(combined.messages, *origin);
  return combined;
}

future<void> batch_stage::send(std::vector<member> members) {
  const auto revocation = std::make_shared<std::atomic<bool>>();
  const auto sent = sent_.insert(sent_.end(), {&members, revocation});
  auto combined = combine(*sent);
  const auto origin = combined.origin;
  const auto count = combined.messages.size();
  ++in_flight_;
  auto sending = host_->children.send(0, std::move(combined));
  const auto ended = co_await sending;
  sent_.erase(sent);
  if (origin->has_state()) co_await origin->state().completion.run(!ended.failure, host_->loop);
  --in_flight_;

  const bool each = ended.by_message.size() == count;
  const bool shared_failure = !each && members.size() > 1;
  std::map<std::uint64_t, std::vector<std::pair<member, outcome>>> by_lane;
  auto next = ended.by_message.begin();
  for (auto& one : members) {
    outcome own{ended.failure};
    if (each) {
      const auto first = std::exchange(next, next + std::ssize(one.job.messages));
      own = outcome::of_each({first, next});
    }
    // The batch may have been handed back, or have failed for the sake of another member.
    const auto& cause = own.failure;
    const bool again = cause && (cause->state == disposal::deferred ||
                                 (cause->permanent() ? shared_failure : revocation->load()));
    if (!again) {
      one.done.set(std::move(own));
    } else if (origin->unordered()) {
      // A message without an order may back off for long, and must not hold the others.
      std::ignore = retry_alone(std::move(one), std::move(own));
    } else {
      by_lane[one.lane()].emplace_back(std::move(one), std::move(own));
    }
  }
  for (auto& [lane, failed] : by_lane) retry_lane(lane, std::move(failed));
}

/// Sends a lane's failed members alone, in order. Its later members wait, and other lanes go on.
detached batch_stage::retry_lane(std::uint64_t lane,
                                 std::vector<std::pair<member, outcome>> failed) {
  const bool parks = takes_turns(failed.front().first);
  if (parks) turns_.park(lane);
  for (auto& [one, own] : failed) {
    auto retrying = retry_alone(std::move(one), std::move(own));
    co_await retrying;
  }
  if (!parks) co_return;
  turns_.resume(lane);
  send_in_turns();
}

future<void> batch_stage::retry_alone(member one, outcome own) {
  if (own.failure->retry_after.count() != 0) {
    std::ignore = co_await pause(host_->loop, own.failure->retry_after, *one.job.origin);
  }
  batch_results results{one.job.messages.size()};
  results.record(results.all(), own);
  // Each output skips what the member's progress says that it has.
  const auto failed = one.progress ? results.all() : results.failed(results.all());
  auto again = part_of(one.job, failed);
  if (one.progress) {
    one.progress->restart();
    const auto origin = callers::detached_exchange_for(*again.origin);
    origin->entry = one.progress;
    again.origin = origin;
  }
  const auto origin = again.origin;
  auto retrying = send_alone(std::move(again));
  const auto alone = co_await retrying;
  if (one.progress && origin->has_state()) {
    co_await origin->state().completion.run(!alone.failure, host_->loop);
  }
  results.record(failed, alone);
  one.done.set(results.total());
}

}  // namespace eddy::batching
