#include <algorithm>
#include <atomic>

#include <fmt/core.h>
#include <re2/re2.h>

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

outcome held_up() {
  return outcome::failed({fault::unavailable, "the output took longer than back_pressure"});
}

/// Bento's words for an upstream's refusal, which existing patterns were written against.
std::optional<std::string> as_bento_puts_it(const error& cause) {
  static const RE2 refusal{R"( answered (\d{3})\b)"};
  unsigned status = 0;
  if (!RE2::PartialMatch(cause.summary, refusal, &status)) return std::nullopt;
  return fmt::format("HTTP request returned unexpected response code ({0}): {0} {1}", status,
                     net::reason_phrase(status));
}

struct drop_on final : plugin::output {
  plugin::output_plan child;
  bool any_error = false;
  std::vector<http::key_pattern> error_patterns;
  std::optional<duration> back_pressure;

  static void describe(plugin::spec<drop_on>& spec) {
    spec.name("drop_on").summary(
        "Acknowledges a message that its output failed to take, which loses it; each loss is "
        "logged "
        "and counted. A relayed answer still reaches the caller, and a message that came flagged "
        "is still refused unless the output is `reject_errored`. The `drop_on` field of "
        "`http_client` is another thing: it only stops retries.");
    spec.field("output", &drop_on::child, "The output.").required();
    spec.field("error", &drop_on::any_error,
               "Drops on any failure. The output then has no bearing on `/ready`.");
    spec.field("error_patterns", &drop_on::error_patterns,
               "Drops on a failure whose text one of these matches, as `answered 404` and `404 Not "
               "Found` do.");
    spec.field("back_pressure", &drop_on::back_pressure,
               "How long to wait for the output. After that the message counts as failed, though "
               "it may still arrive, and so do later ones, at once, until the output finishes "
               "one. They are dropped only if `error` or `error_patterns` says so; otherwise a "
               "caller gets 503. Bodies are held in memory.")
        .min(duration{std::chrono::milliseconds{1}});
  }

  plugin::output_traits traits() const override {
    // With a time limit, a slow upload must not be taken for a slow output.
    return {.needs = back_pressure ? plugin::body_use::whole : plugin::body_use::none,
            .ordered_window = plugin::narrowest_window(children()),
            .discards_responses = true};
  }

  std::vector<const plugin::output_plan*> children() const override { return {&child}; }

  std::optional<error> refusal(const batch* messages) const override {
    if (any_error) return std::nullopt;
    auto cause = plugin::refusal(child, messages);
    return cause && drops(*cause) ? std::nullopt : cause;
  }

  void open(const plugin::output_host& here) override { dropped = here.meter(discards); }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    const auto origin = job.origin;
    const auto count = std::ssize(job.messages);
    const bool blocked =
        unhandled_error(job.messages) != nullptr && !wrappers::rejects_errored(child);
    job.persistent = false;
    auto sending =
        back_pressure ? send_in_time(std::move(job), here) : here.children.send(0, std::move(job));
    auto ended = co_await sending;
    if (!ended.failure || !drops(*ended.failure)) co_return ended;
    // It was a processor that failed, and the config has not said to ignore that.
    if (blocked && ended.failure->permanent()) co_return ended;

    const auto severity = origin->from == sender::mirror ? log::level::debug : log::level::warn;
    here.log(severity, "dropping a message", origin.get(), {{"error", ended.failure->summary}});
    dropped.add(count);
    ended.failure.reset();
    co_return ended;
  }

  bool drops(const error& cause) const {
    if (any_error) return true;
    const auto reworded = as_bento_puts_it(cause);
    return std::ranges::any_of(error_patterns, [&](const auto& pattern) {
      return RE2::PartialMatch(cause.reason(), *pattern.regex) ||
             RE2::PartialMatch(cause.summary, *pattern.regex) ||
             (reworded && RE2::PartialMatch(*reworded, *pattern.regex));
    });
  }

  future<outcome> send_in_time(delivery job, const plugin::output_host& here) const {
    const promise<outcome> verdict;
    if (*stalled) {
      verdict.set(held_up());
    } else {
      race(std::move(job), verdict, here);
    }
    return verdict.get_future();
  }

  /// Gives `verdict` the child's outcome or a failure, whichever comes first.
  detached race(delivery job, promise<outcome> verdict, const plugin::output_host& here) const {
    // This keeps the pipeline, and so this output, alive until the child is done.
    const auto origin = job.origin;
    bool late = false;
    net::timer limit{here.loop, [&] {
                       late = true;
                       *stalled = true;
                       verdict.set(held_up());
                     }};
    limit.set(from_now(*back_pressure));
    auto sending = here.children.send(0, std::move(job));
    auto ended = co_await sending;
    if (*stalled) *stalled = false;
    if (!late) verdict.set(std::move(ended));
  }

  std::shared_ptr<std::atomic<bool>> stalled = std::make_shared<std::atomic<bool>>(false);
  metrics::meter dropped;
};

}  // namespace

void add_drop_on(plugin::registry& registry) { registry.add<drop_on>(); }

}  // namespace eddy::outputs
