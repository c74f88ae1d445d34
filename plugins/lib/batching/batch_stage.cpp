#include "plugins/lib/batching/batch_stage.hpp"

#include <algorithm>
#include <random>

#include "bloblang/batch_memo.hpp"
#include "core/async/pause.hpp"
#include "core/plugin/lint.hpp"
#include "core/runtime/delivery_policy.hpp"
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

void batch_stage::open(const plugin::output_host& here) {
  host_ = &here;
  sender_ = std::make_shared<batch_sender>(*downstream_, here);
  ordered_ = std::make_shared<ordered_batches>(*sender_, downstream_->needs_turns, here.loop);
}

future<outcome> batch_stage::write(delivery job, const plugin::output_host& here) {
  const auto& origin = *job.origin;
  if (downstream_->responds && origin.wants_response())
    return here.children.send(0, std::move(job));
  // An errored message must not fail the rest of a batch, or be merged into a good message.
  if (unhandled_error(job.messages) != nullptr) {
    const bool divides = origin.unattended() && service_error(job.messages) == nullptr &&
                         !std::ranges::all_of(job.messages, has_unhandled_error);
    return divides ? write_divided(std::move(job), here) : sender_->pass_on(std::move(job));
  }
  auto& filling = pending_[{origin.from, job.parent_recovers, origin.on_failure.retries,
                            origin.unordered(), origin.on_failure.owner, job.terms}];
  auto joining = sender_->admit(std::move(job));
  const auto& messages = joining.job.messages;
  // What some branches have already cannot share a batch with what they lack.
  const bool partly_delivered = downstream_->branches.any_delivered(joining.job.receipts);
  if (partly_delivered) dispatch(filling);
  filling.count += messages.size();
  if (policy_.byte_size != 0) {
    for (const auto& one : messages) filling.bytes += one.body()->bytes.size();
  }
  const bool complete = ends_batch(filling, messages) || partly_delivered ||
                        (draining_ && origin.from != sender::source);

  auto done = filling.members.emplace_back(std::move(joining)).done.get_future();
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

future<outcome> batch_stage::write_divided(delivery job, const plugin::output_host& here) {
  batch_results results{job.messages.size()};
  const auto [errored, others] = partition(job.messages, has_unhandled_error);
  auto passing = sender_->pass_on(part_of(job, errored));
  auto joining = write(part_of(job, others), here);
  const auto passed = co_await passing;
  const auto joined = co_await joining;
  results.record(errored, passed);
  results.record(others, joined);
  co_return results.total();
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
  const bool unblocks = in_flight_ != 0 || ordered_->busy() || (policy_.period && !draining_);
  if (!last && unblocks) return;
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

void batch_stage::fail_revoked(pending& filling) {
  filling.count -= remove_revoked(filling.members, host_->loop);
}

void batch_stage::watch_revocations() {
  if (!revocation_check_) {
    revocation_check_ = std::make_shared<net::timer>(host_->loop, [this] {
      watching_revocations_ = false;
      for (auto& [key, filling] : pending_) {
        fail_revoked(filling);
        if (!filling.members.empty()) watch_revocations();
      }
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
  if (keeps_order(*complete.members.front().job.origin)) {
    ordered_->add(std::exchange(complete.members, {}));
  } else {
    send_unordered(std::exchange(complete.members, {}));
  }
}

detached batch_stage::send_unordered(members all) {
  ++in_flight_;
  auto sending = sender_->send(std::move(all), 0, std::make_shared<recall>());
  auto rest = co_await sending;
  --in_flight_;
  for (auto& one : rest.unfinished) {
    // A stored message may back off for long, and must not hold the others.
    const bool may_back_off = one.job.origin->unattended();
    auto retrying = retry_alone(std::move(one));
    if (!may_back_off) co_await retrying;
  }
}

future<void> batch_stage::retry_alone(member one) {
  if (const auto delay = one.retry_after(); delay != duration{}) {
    std::ignore = co_await pause(host_->loop, delay, *one.job.origin);
  }
  auto sending = sender_->send_alone(std::move(one));
  co_await sending;
}

}  // namespace eddy::batching
