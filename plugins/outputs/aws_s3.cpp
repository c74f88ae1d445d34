#include <deque>
#include <map>
#include <mutex>

#include "bloblang/batch_memo.hpp"
#include "core/async/pause.hpp"
#include "core/async/semaphore.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "core/runtime/delivery_policy.hpp"
#include "plugins/lib/batching/policy.hpp"
#include "plugins/lib/s3/bucket_health.hpp"
#include "plugins/lib/s3/object_fields.hpp"

namespace eddy::outputs {
namespace {

/// Stores each message as an object, with one PUT.
struct aws_s3 final : plugin::output, s3::bucket_fields, s3::object_fields {
  std::size_t max_in_flight = 64;
  duration timeout = std::chrono::seconds{5};
  batching::field batching;

  static void describe(plugin::spec<aws_s3>& spec) {
    spec.name("aws_s3").summary(
        "Stores each message as an object in [S3](s3.md), or in a server with its API, and "
        "acknowledges it once that has it. Metadata becomes the object's, except for credentials, "
        "query values and cookies.");
    spec.include<s3::bucket_fields>();
    spec.include<s3::object_fields>();
    spec.field("max_in_flight", &aws_s3::max_in_flight,
               "The most uploads at once. 1 keeps the order of an input's messages.")
        .min(1);
    spec.field("timeout", &aws_s3::timeout, "The longest that one upload may take.")
        .min(duration{std::chrono::milliseconds{1}});
    spec.field("batching", &aws_s3::batching, batching::field::doc);
  }

  plugin::output_traits traits() const override { return {.ordered_window = max_in_flight}; }

  const plugin::output_plan* batcher() const override { return batching.plan(); }

  std::optional<error> refusal(const batch* /*messages*/) const override {
    return health->refusal();
  }

  void open(const plugin::output_host& here) override {
    bucket_client = std::make_shared<s3::client>(here.loop, locate(), *here.pipeline.policy);
    std::call_once(limit->made, [&] { limit->permits.emplace(max_in_flight, max_waiting); });
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    const auto& origin = *job.origin;
    auto uploads =
        co_await compute(here.loop, heavy(job.messages), [&] { return uploads_of(job.messages); });
    const auto bad = std::ranges::find(uploads, false, &result<s3::request>::has_value);
    if (bad != uploads.end() && !origin.fails_by_message()) {
      co_return outcome::failed(std::move(bad->error()));
    }
    auto storing = store_all(uploads, job, here);
    auto ended = outcome::of_each(co_await storing);
    if (!origin.fails_by_message()) ended.by_message.clear();
    co_return ended;
  }

  std::vector<result<s3::request>> uploads_of(const batch& messages) const {
    const bloblang::batch_memo memo;
    std::vector<result<s3::request>> uploads;
    uploads.reserve(messages.size());
    for (std::size_t i = 0; i < messages.size(); ++i) uploads.push_back(upload_of(messages, i));
    return uploads;
  }

  /// Runs up to `max_in_flight` uploads at once. Those with one key keep their order.
  future<message_failures> store_all(const std::vector<result<s3::request>>& uploads,
                                     const delivery& job, const plugin::host& here) const {
    message_failures failures(uploads.size());
    std::deque<std::pair<std::size_t, future<result<void>>>> running;
    std::map<std::string_view, std::size_t> latest_by_key;
    std::shared_ptr<const error> outage;
    for (std::size_t i = 0; i <= uploads.size(); ++i) {
      const bool done = i == uploads.size();
      if (!done && !uploads[i]) {
        failures[i] = std::make_shared<error>(uploads[i].error());
        continue;
      }
      // The uploads before this position must end first.
      auto after = i;
      if (!done) after = std::exchange(latest_by_key[uploads[i]->key], i + 1);
      while (!running.empty() &&
             (running.front().first < after || running.size() >= max_in_flight)) {
        auto stored = co_await running.front().second;
        if (!stored) {
          const auto cause = std::make_shared<error>(std::move(stored.error()));
          failures[running.front().first] = cause;
          if (cause->outage) outage = cause;
        }
        running.pop_front();
      }
      if (done) break;
      // A retry of the earlier message would overwrite this one.
      const auto earlier = after != 0 ? failures[after - 1] : nullptr;
      if (const auto cause = earlier && !earlier->permanent() ? earlier : outage) {
        failures[i] = std::make_shared<error>(*cause);
      } else {
        running.emplace_back(i, store(*uploads[i], job, here));
      }
    }
    co_return failures;
  }

  future<result<void>> store(const s3::request& upload, const delivery& job,
                             const plugin::host& here) const {
    const auto& origin = *job.origin;
    auto permit = limit->permits->try_acquire();
    if (!permit) permit = co_await limit->permits->acquire(here.loop, &origin.caller_gone);
    if (origin.abandoned()) co_return fail(abandoned_error(origin));
    if (!permit) co_return fail(fault::unavailable, "too many wait for max_in_flight");

    retry_timer retries;
    for (auto attempts_left = host_retries(job) ? 1 : max_attempts;;) {
      if (auto cause = health->refusal()) co_return fail(std::move(*cause));
      auto sending = bucket_client->send(upload, timeout);
      auto stored = co_await sending;
      if (stored) co_return result<void>{};
      const auto& cause = stored.error();
      if (cause.outage) health->suspect(bucket_client, timeout, here);
      if (cause.permanent() || cause.kind == fault::timeout || --attempts_left == 0) {
        co_return fail(cause);
      }
      auto waiting = retries.wait(here.loop, cause, origin);
      if (!co_await waiting) co_return fail(cause);
    }
  }

  /// S3 fails a few requests with 500 or 503 even when it is well, and expects them again.
  static constexpr int max_attempts = 3;
  static constexpr std::size_t max_waiting = 10'000;

  struct upload_limit {
    std::once_flag made;
    std::optional<semaphore> permits;
  };

  std::shared_ptr<upload_limit> limit = std::make_shared<upload_limit>();
  std::shared_ptr<s3::bucket_health> health = std::make_shared<s3::bucket_health>();
  std::shared_ptr<s3::client> bucket_client;
};

}  // namespace

void add_aws_s3(plugin::registry& registry) { registry.add<aws_s3>(); }

}  // namespace eddy::outputs
