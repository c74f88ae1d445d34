#include <algorithm>

#include "bloblang/config.hpp"
#include "core/async/semaphore.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/content/streams.hpp"
#include "plugins/lib/evaluation/cases.hpp"
#include "plugins/lib/wrappers/fan_out.hpp"
#include "plugins/lib/wrappers/recovery.hpp"

namespace eddy::outputs {
namespace {

using evaluation::case_match;
using wrappers::branch;

struct output_case : evaluation::case_test {
  plugin::output_plan output;
  bool is_mirror = false;

  static void describe(config::spec<output_case>& spec) {
    spec.field("check", &output_case::check,
               "A query that returns true or false. An empty check is true. If the query fails, "
               "the delivery fails and no later case is tried. An errored message is accepted by "
               "the output only if the check calls `error()` or `errored()`.");
    spec.field("output", &output_case::output, "Where the messages that pass go.").required();
    spec.field("continue", &output_case::continues,
               "Also tests a matching message against the later cases. All matching outputs get it "
               "at once, as in a `fan_out`.");
  }
};

struct switch_output final : plugin::output {
  std::vector<output_case> cases;
  bool strict_mode = true;
  bool retry_until_success = false;

  static void describe(plugin::spec<switch_output>& spec) {
    spec.name("switch").summary(
        "Sends each message to the output of the first case whose check it passes. A body streams "
        "through unless it reaches a check that reads it, or goes to several outputs.");
    spec.field("cases", &switch_output::cases, "The cases, in the order they are tested.")
        .required()
        .not_empty();
    spec.field("strict_mode", &switch_output::strict_mode,
               "Permanently fails a message that passes no check, so a caller gets 502. If false, "
               "such a message is acknowledged and discarded, unless it is errored.");
    spec.field("retry_until_success", &switch_output::retry_until_success,
               "Treats each case's output as if it were inside a `retry` with default fields.");
  }

  void post_parse(const plugin::parse_state& /*whole*/) {
    for (auto& one : cases) one.is_mirror = wrappers::is_mirror(one.output);
  }

  plugin::output_traits traits() const override {
    return {.needs = retry_until_success ? plugin::body_use::whole : plugin::body_use::none,
            .fans_out = std::ranges::any_of(cases, &output_case::continues),
            .routes = true};
  }

  std::vector<const plugin::output_plan*> children() const override {
    std::vector<const plugin::output_plan*> all;
    all.reserve(cases.size());
    for (const auto& one : cases) all.push_back(&one.output);
    return all;
  }

  std::optional<error> refusal(const batch* messages) const override {
    const auto routes_errored = [](const auto& one) { return one.check.reads_error(); };
    if (std::ranges::any_of(cases, routes_errored)) messages = nullptr;
    return plugin::refusal_by_all(children(), messages);
  }

  void open(const plugin::output_host& here) override {
    tests.assign(cases.begin(), cases.end());
    routing_lock = std::make_shared<semaphore>(1, std::numeric_limits<std::size_t>::max() - 1);
    if (retry_until_success) retries = here.meter(output_retries);
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    // Route a source's deliveries one at a time. A heavy message is checked on a worker thread, and
    // the next message could otherwise overtake it.
    semaphore::permit permit;
    if (job.origin->from == sender::source) permit = co_await routing_lock->acquire(here.loop);

    message_failures unrouted;
    auto routed = co_await route(job, unrouted, here);
    if (!routed) co_return outcome::failed(std::move(routed.error()));
    auto sending = send(std::move(*routed), job.messages.size(), here);
    permit.reset();
    auto ended = co_await sending;
    if (!unrouted.empty()) merge_by_message(ended, outcome::of_each(std::move(unrouted)));
    co_return ended;
  }

  /// Assigns the messages to branches. A message that cannot be routed is noted in `unrouted` if it
  /// may fail alone, and otherwise fails the whole delivery.
  future<result<std::vector<branch>>> route(delivery& job, message_failures& unrouted,
                                            const plugin::host& here) const {
    auto matches = co_await evaluation::match_cases(tests, job.messages, here.loop);
    if (!matches) co_return fail(std::move(matches.error()));
    for (std::size_t i = 0; i < job.messages.size(); ++i) {
      auto& match = (*matches)[i];
      const auto& one = job.messages[i];
      if (auto cause = routing_error(one, match)) {
        if (unrouted.empty() && !may_fail_alone(job)) co_return fail(std::move(*cause));
        unrouted.resize(job.messages.size());
        unrouted[i] = std::make_shared<error>(std::move(*cause));
        match.cases.clear();
        continue;
      }
      if (!one.streams()) continue;

      result<void> ready;
      if (match.cases.empty()) {
        // Read the upload to its end before reporting success.
        auto draining = content::discard_body(one.body());
        ready = co_await draining;
      } else if (!can_stream(match)) {
        ready = co_await plugin::prepare(job.messages, plugin::body_use::whole, here.loop);
      }
      if (!ready) co_return fail(std::move(ready.error()));
    }
    co_return branches_of(job, *matches);
  }

  /// A batch that will be processed again comes back whole, so none of it may be sent now.
  static bool may_fail_alone(const delivery& job) {
    return job.origin->fails_by_message() && !job.parent_recovers &&
           service_error(job.messages) == nullptr;
  }

  std::optional<error> routing_error(const message& one, const case_match& match) const {
    if (!match.failure && !match.cases.empty()) return std::nullopt;
    if (has_unhandled_error(one)) return as_permanent(*one.error);
    if (match.failure) return match.failure;
    if (strict_mode) return error{fault::refused, "the message passes no check of the switch"};
    return std::nullopt;
  }

  bool can_stream(const case_match& match) const {
    const auto mirrors =
        std::ranges::count_if(match.cases, [this](auto number) { return cases[number].is_mirror; });
    return wrappers::can_stream(match.cases.size(), static_cast<std::size_t>(mirrors));
  }

  std::vector<branch> branches_of(const delivery& job,
                                  const std::vector<case_match>& matches) const {
    std::vector<branch> branches;
    for (std::size_t i = 0; i < matches.size(); ++i) {
      for (const auto number : matches[i].cases) {
        auto place = std::ranges::lower_bound(branches, number, {}, &branch::child);
        if (place == branches.end() || place->child != number) {
          place = branches.insert(place, {number, cases[number].is_mirror, job.without_messages()});
        }
        cases[number].mark_error_routed(place->job.messages.emplace_back(job.messages[i]));
        if (job.origin->fails_by_message()) place->part.push_back(i);
      }
    }
    for (auto& one : branches) one.job.receipts = job.receipts.part(one.part);
    return branches;
  }

  future<outcome> send(std::vector<branch> branches, std::size_t count,
                       const plugin::output_host& here) const {
    if (branches.empty()) co_return outcome{};
    const auto& first = branches.front().job;
    if (retry_until_success && !host_retries(first)) {
      auto retrying = send_with_retries(std::move(branches), here);
      co_return co_await retrying;
    }
    if (first.origin->caller_waits() &&
        std::ranges::count(branches, false, &branch::is_mirror) > 1) {
      for (const auto& one : branches) {
        auto cause = plugin::refusal(cases[one.child].output, &one.job.messages);
        if (cause) co_return outcome::failed(std::move(*cause));
      }
    }
    auto sending = first.origin->fails_by_message()
                       ? wrappers::fan_out_by_message(std::move(branches), count, here.children)
                       : wrappers::fan_out(std::move(branches), here.children);
    co_return co_await sending;
  }

  future<outcome> send_with_retries(std::vector<branch> branches,
                                    const plugin::output_host& here) const {
    static constexpr wrappers::retry_rules until_success;
    std::vector<future<outcome>> sent;
    sent.reserve(branches.size());
    for (auto& one : branches) {
      sent.push_back(until_success.send(one.child, cases[one.child].output, std::move(one.job),
                                        here, retries));
    }
    return wrappers::gather(std::move(sent));
  }

  std::vector<evaluation::case_test> tests;
  std::shared_ptr<semaphore> routing_lock;
  metrics::meter retries;
};

}  // namespace

void add_switch(plugin::registry& registry) { registry.add<switch_output>(); }

}  // namespace eddy::outputs
