#include <algorithm>
#include <mutex>
#include <random>

#include "core/base/throttle.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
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
class loss {
 public:
  loss() = default;
  loss(const plugin::host& here, const metrics::family& family, std::string reason)
      : here_{&here},
        meter_{here.meter(family, {{"reason", reason}})},
        reason_{std::move(reason)} {}

  void note(const exchange& about, const error* cause = nullptr) {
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

/// The same bytes, counted against the budget of `policy` in place of the original's.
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

  static void describe(plugin::spec<mirror>& spec) {
    spec.name("mirror").summary(
        "Sends a copy of each message to an output and acknowledges at once. A copy is tried once, "
        "cannot answer the caller and has no bearing on `/ready`; flagged messages are not copied. "
        "Beside one other output in a `fan_out`, it lets a body stream to that one, and sends the "
        "copy once all of it has passed. `eddy_mirror_dropped_total` and "
        "`eddy_mirror_failed_total` count lost copies by reason.");
    spec.field("output", &mirror::child,
               "Where copies go. Put their `processors`, or a `switch`, in here: in front of the "
               "mirror they would run in the caller's time.")
        .required();
    spec.field("percent", &mirror::percent, "The share of deliveries to copy, picked at random.")
        .min(0)
        .max(100);
    spec.field("max_in_flight", &mirror::max_in_flight,
               "Copies under way at once. Any more are dropped.")
        .min(1);
    spec.field("max_buffered_bytes", &mirror::max_buffered_bytes,
               "The bodies of all copies under way, apart from `limits.max_buffered_bytes`. A copy "
               "that does not fit is dropped.")
        .bytes()
        .min(1);
    spec.field("timeout", &mirror::timeout, "The deadline of a copy, from when it is whole.")
        .min(duration{1ms});
  }

  plugin::output_traits traits() const override {
    return {.needs = plugin::body_use::none, .ignores_outcome = true};
  }

  std::vector<const plugin::output_plan*> children() const override { return {&child}; }

  void open(const plugin::output_host& here) override {
    std::call_once(shared->made, [&] {
      auto& own = shared->policy;
      own = *here.pipeline.policy;
      own.memory = std::make_shared<memory_budget>();
      own.limits.max_body_bytes = own.limits.max_buffered_bytes = max_buffered_bytes;
    });
    dice.seed(std::random_device{}());
    sent = here.meter(copies_sent);
    errored = {here, copies_dropped, "flagged"};
    crowded = {here, copies_dropped, "max_in_flight"};
    over_budget = {here, copies_dropped, "max_buffered_bytes"};
    incomplete = {here, copies_dropped, "incomplete"};
    timed_out = {here, copies_failed, "timeout"};
    refused = {here, copies_failed, "refused"};
    broken = {here, copies_failed, "error"};
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    // With no other branch to read an upload, it would be cut off once it was acknowledged.
    std::vector<std::shared_ptr<const payload>> unread;
    for (auto& one : job.messages) {
      if (!one.streams() || wrappers::tee::is_follower(*one.body())) continue;
      wrappers::tee upload{one.body()};
      one.set_body(upload.add_follower());
      unread.push_back(upload.lead());
    }
    if (std::bernoulli_distribution{percent / 100}(dice)) start_copy(job, here);
    for (const auto& upload : unread) {
      auto draining = content::drain(upload);
      auto drained = co_await draining;
      if (!drained) co_return outcome::failed(std::move(drained.error()));
    }
    co_return outcome{};
  }

  void start_copy(const delivery& job, const plugin::output_host& here) {
    const auto& original = *job.origin;
    if (std::ranges::any_of(job.messages,
                            [](const message& one) { return one.error != nullptr; })) {
      return errored.note(original);
    }
    usage_counter::reservation place{shared->in_flight};
    if (!place.grow(1, max_in_flight)) return crowded.note(original);

    auto origin = std::make_shared<exchange>();
    origin->id = original.id;
    origin->policy = &shared->policy;
    origin->from = sender::mirror;
    origin->request = original.request;
    origin->unfinished = original.unfinished.another();

    auto copies = job.messages;
    for (auto& one : copies) one.meta.rebind(origin);
    std::ignore = see_through(std::move(origin), std::move(copies), std::move(place), here);
  }

  /// Outlives the delivery. `origin` keeps the pipeline, and so this output, alive until it ends.
  future<void> see_through(std::shared_ptr<exchange> origin, batch copies,
                           usage_counter::reservation place, const plugin::output_host& here) {
    const auto held = std::move(place);
    for (auto& one : copies) {
      auto copying = duplicate(one.body(), shared->policy, here.loop);
      auto body = co_await copying;
      if (!body) co_return (is_over_budget(body.error()) ? over_budget : incomplete).note(*origin);
      one.set_body(std::move(*body));
    }
    origin->deadline = from_now(timeout);
    auto sending = here.children.send(0, {origin, std::move(copies)});
    const auto ended = co_await sending;
    if (!ended.failure) co_return sent.add();
    loss_to(*ended.failure).note(*origin, &*ended.failure);
  }

  static bool is_over_budget(const error& cause) {
    return cause.kind == fault::too_large || cause.summary == budget_spent().summary;
  }

  loss& loss_to(const error& cause) {
    if (cause.kind == fault::timeout) return timed_out;
    return cause.permanent() ? refused : broken;
  }

  struct across_shards {
    std::once_flag made;
    /// The pipeline's, but with a budget of its own.
    pipeline_policy policy;
    usage_counter in_flight;
  };
  std::shared_ptr<across_shards> shared = std::make_shared<across_shards>();

  std::minstd_rand dice;
  metrics::meter sent;
  loss errored, crowded, over_budget, incomplete;
  loss timed_out, refused, broken;
};

}  // namespace

void add_mirror(plugin::registry& registry) { registry.add<mirror>(); }

}  // namespace eddy::outputs
