#include "core/runtime/hosted_output.hpp"

#include <algorithm>

#include "core/message/backlog_entry.hpp"
#include "core/observe/step_scope.hpp"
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

/// Whether the output may take its children's failures, so that a retry starts again from it.
bool repeats_children(const output& one) {
  const auto traits = one.traits();
  return traits.resends || traits.drops_failures || traits.picks_one;
}

/// Whether the output is the last that can fail a message. Its batching policy stands in for it.
bool settles_messages(const output& one) {
  if (one.batcher() != nullptr && !one.traits().stores) return false;
  return is_destination(one) || repeats_children(one) ||
         dynamic_cast<const buffer_stage*>(&one) != nullptr;
}

}  // namespace

hosted_output::hosted_output(const output_plan& plan, scheduler& loop,
                             const pipeline_context& pipeline, child_outputs& children,
                             dead_letter_sink set_aside)
    : plugin_{plan.instantiate()},
      children_{*plugin_, plan.id, children},
      host_{{loop, pipeline, plan.id}, children_},
      set_aside_{std::move(set_aside)},
      traits_{plugin_->traits()},
      is_destination_{is_destination(*plugin_)},
      rejects_errored_{always_rejects_errored(*plugin_)},
      names_destinations_{names_destinations(*plugin_)},
      recorded_as_{settles_messages(*plugin_) ? plan.source.get() : nullptr},
      repeats_children_{repeats_children(*plugin_)},
      branches_{repeats_children_ || traits_.in_sequence ? branch_list{*plugin_, plan.id}
                                                         : branch_list{}},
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
  const bool one_message = job.messages.size() == 1 && job.extra_batches.empty() && !job.lineage;
  if (!one_message && (job.processed || !job.extra_batches.empty())) {
    return write_processed(std::move(job));
  }
  if (job.processed) job.receipts = job.receipts.shared_by(1);
  return write_batch(std::move(job));
}

future<outcome> hosted_output::write_batch(delivery&& job) {
  return job.origin->unattended() ? write_unattended(std::move(job)) : attempt(std::move(job));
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
  const auto given = job.messages.size();
  auto ready = co_await prepare(job.messages, traits_.needs, host_.loop);
  if (!ready) co_return outcome::failed(std::move(ready.error()));
  count = std::ssize(job.messages);
  if (job.messages.size() != given) job.receipts = job.receipts.shared_by(job.messages.size());
  auto writing = plugin_->write(std::move(job), host_);
  co_return co_await writing;
}

future<outcome> hosted_output::attempt(delivery&& job) {
  const auto origin = job.origin;
  const bool several = job.messages.size() > 1;
  const auto start = clock::now();
  auto earlier_answer = std::exchange(job.answer, std::nullopt);
  auto step = observe::step_scope::of_output(job, host_);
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
  step.end(ended, *plugin_);
  if (ended.failure) {
    // An errored message is at fault itself.
    const bool as_one = several && ended.by_message.empty() && !ended.failure->source;
    if (origin->members > 1 && (as_one || origin->merged)) mark_collective(ended);
    if (origin->entry && is_collective(*ended.failure, *origin))
      origin->entry->failed_collectively();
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
