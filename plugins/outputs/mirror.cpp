#include <algorithm>
#include <mutex>
#include <random>

#include "core/base/throttle.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/compare/shadow.hpp"
#include "plugins/lib/content/streams.hpp"
#include "plugins/lib/wrappers/tee.hpp"

namespace eddy::outputs {
namespace {

using namespace std::chrono_literals;

constexpr metrics::family copies_sent{"eddy_mirror_sent_total", metrics::kind::counter,
                                      "Copies that a mirror's output took."};
constexpr metrics::family copies_dropped{"eddy_mirror_dropped_total", metrics::kind::counter,
                                         "Copies that a mirror did not send, by reason."};
constexpr metrics::family copies_failed{"eddy_mirror_failed_total", metrics::kind::counter,
                                        "Copies that a mirror's output failed, by reason."};

/// Counts the copies lost for one reason, and warns of them without flooding the log.
class loss_counter {
 public:
  loss_counter() = default;
  loss_counter(const plugin::host& here, const metrics::family& family, std::string reason)
      : here_{&here},
        meter_{here.meter(family, {{"reason", reason}})},
        reason_{std::move(reason)} {}

  void record(const exchange& about, const error* cause = nullptr) {
    meter_.add();
    named_values fields{{"reason", reason_}};
    if (cause != nullptr) fields.emplace_back("error", cause->summary);
    here_->log(warnings_.try_pass() ? log::level::warn : log::level::debug,
               "a mirrored copy was lost", &about, std::move(fields));
  }

 private:
  const plugin::host* here_ = nullptr;
  metrics::meter meter_;
  std::string reason_;
  throttle warnings_{10s};
};

/// Copies a body, charging it to the memory budget of `policy` instead of the original's budget.
future<result<std::shared_ptr<const payload>>> duplicate(std::shared_ptr<const payload> body,
                                                         const pipeline_policy& policy,
                                                         scheduler& loop) {
  if (body->stream) {
    auto collecting = collect(std::move(body), policy);
    co_return co_await collecting;
  }
  payload_builder copy{policy};
  copy.describe(*body);
  auto copied = copy.reserve(body->bytes.size());
  if (!copied) co_return fail(std::move(copied.error()));
  copied = co_await compute(loop, body->bytes.size() > small_body_bytes,
                            [&] { return copy.append(body->bytes); });
  if (!copied) co_return fail(std::move(copied.error()));
  co_return copy.finish();
}

struct mirror final : plugin::output {
  plugin::output_plan child;
  double percent = 100;
  std::size_t max_in_flight = 256;
  std::size_t max_buffered_bytes = std::size_t{32} << 20U;
  duration timeout = 5s;
  std::optional<compare::shadow_settings> comparing;

  static void describe(plugin::spec<mirror>& spec) {
    spec.name("mirror").summary(
        "Sends a copy of each message to an output, and acknowledges at once. A copy is tried "
        "once, cannot respond to the caller and does not affect `/ready`. Errored messages are not "
        "copied. In a `fan_out` with one other output, the body streams to that output, and the "
        "copy is sent once the whole body has passed. `eddy_mirror_dropped_total` and "
        "`eddy_mirror_failed_total` count lost copies by reason.");
    spec.field("output", &mirror::child,
               "The output for the copies. Put their `processors`, or a `switch`, in here: in "
               "front of the mirror they would delay the caller.")
        .required();
    spec.field("percent", &mirror::percent, "The share of deliveries to copy, picked at random.")
        .min(0)
        .max(100);
    spec.field("max_in_flight", &mirror::max_in_flight,
               "The most copies in flight at once. Further copies are dropped.")
        .min(1);
    spec.field("max_buffered_bytes", &mirror::max_buffered_bytes,
               "The memory for the bodies of all copies in flight, separate from "
               "`limits.max_buffered_bytes`. A copy that does not fit is dropped.")
        .bytes()
        .min(1);
    spec.field("timeout", &mirror::timeout,
               "How long a copy may take, counted from when its whole body has arrived.")
        .min(duration{1ms});
    spec.field("compare", &mirror::comparing,
               "[Compares](replay.md#comparing-live-traffic) the response to each copy with the "
               "one that the caller got.");
    spec.require(
        "output", "compare needs a response; set propagate_response: true",
        [](const mirror& self) { return !self.comparing || plugin::responds(self.child); });
  }

  plugin::output_traits traits() const override {
    return {.needs = plugin::body_use::none, .ignores_outcome = true};
  }

  std::vector<const plugin::output_plan*> children() const override {
    std::vector all{&child};
    if (comparing) std::ranges::copy(comparing->outputs(), std::back_inserter(all));
    return all;
  }

  void open(const plugin::output_host& here) override {
    std::call_once(shared->made, [&] {
      auto& own = shared->policy;
      own = *here.pipeline.policy;
      own.memory = std::make_shared<memory_budget>();
      own.limits.max_body_bytes = own.limits.max_buffered_bytes = max_buffered_bytes;
      if (comparing) shared->verdicts = std::make_shared<compare::shared_comparison>(*comparing);
    });
    if (comparing) shadow = std::make_shared<compare::shadow>(*comparing, shared->verdicts, here);
    random.seed(std::random_device{}());
    sent = here.meter(copies_sent);
    errored = {here, copies_dropped, "flagged"};
    over_max_in_flight = {here, copies_dropped, "max_in_flight"};
    over_budget = {here, copies_dropped, "max_buffered_bytes"};
    incomplete = {here, copies_dropped, "incomplete"};
    timed_out = {here, copies_failed, "timeout"};
    refused = {here, copies_failed, "refused"};
    broken = {here, copies_failed, "error"};
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    // If no other branch reads an upload, read it here. Acknowledging would otherwise cut it off.
    std::vector<std::shared_ptr<const payload>> unread;
    for (auto& one : job.messages) {
      if (!one.streams() || wrappers::tee::is_follower(*one.body())) continue;
      wrappers::tee upload{one.body()};
      one.set_body(upload.add_follower());
      unread.push_back(upload.lead());
    }
    if (std::bernoulli_distribution{percent / 100}(random)) start_copy(job, here);
    for (const auto& upload : unread) {
      auto draining = content::discard_body(upload);
      auto drained = co_await draining;
      if (!drained) co_return outcome::failed(std::move(drained.error()));
    }
    co_return outcome{};
  }

  void start_copy(const delivery& job, const plugin::output_host& here) {
    const auto& original = *job.origin;
    if (std::ranges::any_of(job.messages,
                            [](const message& one) { return one.error != nullptr; })) {
      return errored.record(original);
    }
    usage_counter::reservation slot{shared->in_flight};
    if (!slot.grow(1, max_in_flight)) return over_max_in_flight.record(original);

    auto origin = std::make_shared<exchange>();
    origin->id = original.id;
    origin->policy = &shared->policy;
    origin->from = sender::mirror;
    origin->request = original.request;
    origin->observe_as(*job.messages.front().meta.origin());
    origin->unfinished = original.unfinished.take_another();

    auto copies = job.messages;
    for (auto& one : copies) one.meta.rebind(origin);
    auto trial = shadow ? shadow->begin(job, copies.front()) : nullptr;
    std::ignore =
        send_copy(std::move(origin), std::move(copies), std::move(slot), std::move(trial), here);
  }

  /// Sends the copy in the background. `origin` keeps the pipeline, and so this output, alive until
  /// the copy is done.
  future<void> send_copy(std::shared_ptr<exchange> origin, batch copies,
                         usage_counter::reservation slot,
                         std::shared_ptr<compare::shadow::trial> trial,
                         const plugin::output_host& here) {
    // A comparison holds responses in memory, so it counts as in flight until it is done.
    const auto held = std::make_shared<usage_counter::reservation>(std::move(slot));
    for (auto& one : copies) {
      auto copying = duplicate(one.body(), shared->policy, here.loop);
      auto body = co_await copying;
      if (!body)
        co_return (is_over_budget(body.error()) ? over_budget : incomplete).record(*origin);
      one.set_body(std::move(*body));
    }
    origin->deadline = from_now(timeout);
    delivery copy{origin, std::move(copies)};
    auto sending = trial ? shadow->send(std::move(trial), std::move(copy), held)
                         : here.children.send(0, std::move(copy));
    const auto ended = co_await sending;
    if (!ended.failure) co_return sent.add();
    counter_for(*ended.failure).record(*origin, &*ended.failure);
  }

  static bool is_over_budget(const error& cause) {
    return cause.kind == fault::too_large || cause.summary == budget_spent().summary;
  }

  loss_counter& counter_for(const error& cause) {
    if (cause.kind == fault::timeout) return timed_out;
    return cause.permanent() ? refused : broken;
  }

  struct shared_state {
    std::once_flag made;
    /// A copy of the pipeline's policy, with a separate memory budget.
    pipeline_policy policy;
    usage_counter in_flight;
    std::shared_ptr<compare::shared_comparison> verdicts;
  };
  std::shared_ptr<shared_state> shared = std::make_shared<shared_state>();

  std::shared_ptr<compare::shadow> shadow;
  std::minstd_rand random;
  metrics::meter sent;
  loss_counter errored, over_max_in_flight, over_budget, incomplete;
  loss_counter timed_out, refused, broken;
};

}  // namespace

void add_mirror(plugin::registry& registry) { registry.add<mirror>(); }

}  // namespace eddy::outputs
