#include "plugins/lib/wrappers/recovery.hpp"

#include <algorithm>

#include "core/async/pause.hpp"
#include "core/http/grpc.hpp"
#include "core/message/backlog_entry.hpp"
#include "core/message/body_stream.hpp"
#include "core/runtime/batch_results.hpp"

namespace eddy::wrappers {

bool calls_for_recovery(const outcome& ended) {
  if (!ended.failure) return false;
  if (!ended.answer) return true;
  const auto& answer = *ended.answer;
  const auto status = grpc::effective_status(answer.status, answer.headers, *answer.body());
  return status == 429 || status >= 500;
}

bool can_resend(const batch& messages) {
  return std::ranges::all_of(messages, [](const message& one) {
    return !one.streams() || one.body()->stream->untouched();
  });
}

future<void> shelve_answer(outcome& ended, const exchange& origin, scheduler& loop) {
  if (!ended.answer) co_return;
  // Recovery waits for this, so an error page that never ends must not hold it up for long.
  constexpr std::chrono::milliseconds idle_timeout{500};
  for (auto& one : ended.answer->messages) {
    auto reading = collect_answer(one.body(), origin, loop, from_now(idle_timeout));
    auto whole = co_await reading;
    if (!whole) {
      ended.answer.reset();
      co_return;
    }
    one.set_body(std::move(*whole));
  }
}

void log_recovery(std::string_view text, const error& cause, const exchange& origin,
                  const plugin::host& here) {
  // Outputs leave a waiting caller's failures to its request handler, which never sees this one.
  const auto severity = origin.caller_waits() ? log::level::warn : log::level::debug;
  here.log(severity, text, &origin, {{"error", cause.summary}});
}

bool rejects_errored(const plugin::output_plan& plan) {
  if (plan.prototype->traits().rejects_errored) return true;
  const auto children = plan.prototype->children();
  return !children.empty() &&
         std::ranges::all_of(children, [](const auto* child) { return rejects_errored(*child); });
}

void retry_schedule::describe(config::spec<retry_schedule>& spec) {
  constexpr duration shortest = std::chrono::milliseconds{1};
  spec.field("initial_interval", &retry_schedule::initial_interval,
             "The gap before the first retry. Each later gap is twice as long, and all are "
             "shortened at random by up to a quarter.")
      .min(shortest);
  spec.field("max_interval", &retry_schedule::max_interval, "The longest gap.").min(shortest);
  spec.field("max_elapsed_time", &retry_schedule::max_elapsed_time,
             "No retry starts later than this after the first attempt. `0s` is no limit.")
      .min(duration{});
}

future<outcome> retry_rules::send(std::size_t child, const plugin::output_plan& plan, delivery job,
                                  const plugin::output_host& here,
                                  const metrics::meter& retries) const {
  const auto& origin = *job.origin;
  const bool takes_hosts_place = endless() && !job.parent_recovers;
  job.parent_recovers = true;
  auto timer = backoff.timer();
  batch_results results{job.messages.size()};
  auto pending = results.all();
  outcome best;
  for (std::uint32_t retried = 0;; ++retried) {
    auto sending = here.children.send(child, part_of(job, pending));
    auto ended = co_await sending;
    results.record(pending, ended);
    if (!calls_for_recovery(ended)) co_return results.total(std::move(ended.answer));

    auto cause = *ended.failure;
    if (ended.answer || !best.answer) best = std::move(ended);
    pending = results.failed(pending, std::not_fn(&error::permanent));
    const bool exhausted = max_retries != 0 && retried == max_retries;
    if (pending.empty() || exhausted || origin.from == sender::mirror ||
        !can_resend(job.messages)) {
      break;
    }
    const auto gap = timer.next_gap(cause, origin);
    if (!gap) break;
    const auto resume_at = from_now(*gap);
    if (takes_hosts_place && origin.entry &&
        !origin.entry->may_wait(
            {cause, retried + 1, resume_at, plugin::refusal(plan, nullptr).has_value()})) {
      cause.state = disposal::deferred;
      results.record(pending, outcome::failed(std::move(cause)));
      break;
    }

    log_recovery("retrying", cause, origin, here);
    auto shelving = shelve_answer(best, origin, here.loop);
    co_await shelving;
    const auto paused = co_await pause(here.loop, resume_at - clock::now(), origin);
    if (!paused) break;
    retries.add();
  }
  if (best.answer) co_return best;
  co_return results.total();
}

}  // namespace eddy::wrappers
