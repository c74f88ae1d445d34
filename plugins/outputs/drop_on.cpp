#include <algorithm>
#include <atomic>

#include <fmt/core.h>

#include "core/base/regex.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "net/http1/http_parser.hpp"
#include "net/loop/event_loop.hpp"
#include "plugins/lib/http_client/key_filter.hpp"
#include "plugins/lib/wrappers/recovery.hpp"

namespace eddy::outputs {
namespace {

constexpr metrics::family discards{"eddy_output_dropped_total", metrics::kind::counter,
                                   "Messages that were acknowledged although their output failed."};

outcome back_pressure_failure() {
  return outcome::failed({fault::unavailable, "the output took longer than back_pressure"});
}

/// Rewords an upstream's error status as Bento does, so that patterns written for Bento match.
std::optional<std::string> bento_error_text(const error& cause) {
  static const RE2 refusal{R"( answered (\d{3})\b)"};
  unsigned status = 0;
  if (!partial_match(cause.summary, refusal, &status)) return std::nullopt;
  return fmt::format("HTTP request returned unexpected response code ({0}): {0} {1}", status,
                     net::reason_phrase(status));
}

bool matches(const std::vector<http::key_pattern>& patterns, const error& cause) {
  const auto reworded = bento_error_text(cause);
  return std::ranges::any_of(patterns, [&](const auto& pattern) {
    return partial_match(cause.reason(), *pattern.regex) ||
           partial_match(cause.summary, *pattern.regex) ||
           (reworded && partial_match(*reworded, *pattern.regex));
  });
}

struct drop_on final : plugin::output {
  plugin::output_plan child;
  bool any_error = false;
  std::vector<http::key_pattern> error_patterns;
  std::optional<duration> back_pressure;

  static void describe(plugin::spec<drop_on>& spec) {
    spec.name("drop_on").summary(
        "Acknowledges a message even though its output failed, which loses the message. Each loss "
        "is logged and counted. A proxied response still reaches the caller. An errored message is "
        "still rejected, unless the output is `reject_errored`. This is unrelated to the `drop_on` "
        "field of `http_client`, which only stops retries.");
    spec.field("output", &drop_on::child, "The output.").required();
    spec.field("error", &drop_on::any_error,
               "Drops on any failure. The output then does not affect `/ready`.");
    spec.field("error_patterns", &drop_on::error_patterns,
               "Drops on a failure whose text matches one of these regular expressions, such as "
               "`answered 404` or `404 Not Found`.");
    spec.field("back_pressure", &drop_on::back_pressure,
               "How long to wait for the output. After that the message counts as failed, though "
               "it may still arrive. Later messages then fail at once, until the output finishes a "
               "delivery. Such messages are dropped only if `error` or `error_patterns` covers "
               "them; otherwise a caller gets 503. Bodies are held in memory.")
        .min(duration{std::chrono::milliseconds{1}});
  }

  void post_parse(const plugin::parse_state& /*whole*/) {
    if (any_error || back_pressure || plugin::has_processors(child)) return;
    filter = std::make_shared<const std::function<bool(const error&)>>(
        std::bind_front(matches, error_patterns));
  }

  plugin::output_traits traits() const override {
    // With a time limit, a slow upload must not be taken for a slow output.
    return {.needs = back_pressure ? plugin::body_use::whole : plugin::body_use::none,
            .ordered_window = plugin::narrowest_window(children()),
            .drops_failures = true,
            .discards_responses = true};
  }

  std::vector<const plugin::output_plan*> children() const override { return {&child}; }

  std::optional<error> refusal(const batch* messages) const override {
    if (any_error) return std::nullopt;
    auto cause = plugin::refusal(child, messages);
    return cause && covers(*cause) ? std::nullopt : cause;
  }

  void open(const plugin::output_host& here) override { dropped = here.meter(discards); }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    const auto origin = job.origin;
    const auto count = std::ssize(job.messages);
    const bool blocked =
        unhandled_error(job.messages) != nullptr && !wrappers::rejects_errored(child);
    // The hosts below retry what is not dropped, since they can keep its order and repeat less.
    if (filter && !blocked && host_retries(job) && job.terms.takes == nullptr) {
      job.terms.takes = filter.get();
    } else {
      job.parent_recovers = true;
    }
    auto sending = back_pressure ? send_with_timeout(std::move(job), here)
                                 : here.children.send(0, std::move(job));
    auto ended = co_await sending;
    if (!ended.by_message.empty() && !blocked) co_return drop_each(std::move(ended), *origin, here);
    if (!ended.failure || !drops(*ended.failure, *origin)) co_return ended;
    // Do not drop a message that a processor failed on: `drop_on` covers only the output's
    // failures.
    if (blocked && ended.failure->permanent()) co_return ended;

    record_drop(*ended.failure, count, *origin, here);
    co_return outcome{std::nullopt, std::move(ended.answer)};
  }

  /// Drops those failed messages of a batch whose own error matches.
  outcome drop_each(outcome ended, const exchange& origin, const plugin::host& here) const {
    for (auto& cause : ended.by_message) {
      if (!cause || !drops(*cause, origin)) continue;
      record_drop(*cause, 1, origin, here);
      cause = nullptr;
    }
    auto rest = outcome::of_each(std::move(ended.by_message));
    rest.answer = std::move(ended.answer);
    return rest;
  }

  void record_drop(const error& cause, std::ptrdiff_t count, const exchange& origin,
                   const plugin::host& here) const {
    const auto severity = origin.from == sender::mirror ? log::level::debug : log::level::warn;
    here.log(severity, "dropping a message", &origin, {{"error", cause.summary}});
    dropped.add(count);
  }

  bool covers(const error& cause) const { return any_error || matches(error_patterns, cause); }

  /// A message is not dropped for another's sake, or because its input has taken it back.
  bool drops(const error& cause, const exchange& origin) const {
    return covers(cause) && !cause.untried && !is_collective(cause, origin) &&
           cause.state != disposal::deferred && (cause.permanent() || !origin.revoked());
  }

  future<outcome> send_with_timeout(delivery job, const plugin::output_host& here) const {
    const promise<outcome> first_outcome;
    if (*stalled) {
      first_outcome.set(back_pressure_failure());
    } else {
      race(std::move(job), first_outcome, here);
    }
    return first_outcome.get_future();
  }

  /// Sets `first_outcome` to the child's outcome, or to a failure if `back_pressure` expires first.
  detached race(delivery job, promise<outcome> first_outcome,
                const plugin::output_host& here) const {
    // This keeps the pipeline, and so this output, alive until the child is done.
    const auto origin = job.origin;
    bool late = false;
    net::timer limit{here.loop, [&] {
                       late = true;
                       *stalled = true;
                       first_outcome.set(back_pressure_failure());
                     }};
    limit.set(from_now(*back_pressure));
    auto sending = here.children.send(0, std::move(job));
    auto ended = co_await sending;
    if (*stalled) *stalled = false;
    if (!late) first_outcome.set(std::move(ended));
  }

  std::shared_ptr<std::atomic<bool>> stalled = std::make_shared<std::atomic<bool>>(false);
  /// Null if this output must see every failure itself.
  std::shared_ptr<const std::function<bool(const error&)>> filter;
  metrics::meter dropped;
};

}  // namespace

void add_drop_on(plugin::registry& registry) { registry.add<drop_on>(); }

}  // namespace eddy::outputs
