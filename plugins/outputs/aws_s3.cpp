#include <list>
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
    health->open(here);
    std::call_once(limit->made, [&] { limit->permits.emplace(max_in_flight, max_waiting); });
  }

  /// A batch's uploads in progress, and the failures so far.
  struct batch_progress {
    struct upload {
      std::size_t index;
      std::string key;
      future<result<void>> stored;
    };

    bool has_running(std::string_view key) const {
      return std::ranges::find(running, key, &upload::key) != running.end();
    }

    future<void> finish_oldest() {
      auto oldest = std::move(running.front());
      running.pop_front();
      auto stored = co_await oldest.stored;
      if (stored) co_return;
      const auto& cause = failures[oldest.index] =
          std::make_shared<error>(std::move(stored.error()));
      if (cause->outage) outage = cause;
      if (!cause->permanent()) to_be_retried.emplace(std::move(oldest.key), cause);
    }

    /// Returns the failure that keeps an object from being sent, or null. The retry of an earlier
    /// message with its key would overwrite it.
    const error* obstacle(const std::string& key) const {
      const auto earlier = to_be_retried.find(key);
      return earlier != to_be_retried.end() ? earlier->second.get() : outage.get();
    }

    message_failures failures;
    std::list<upload> running;
    std::map<std::string, std::shared_ptr<const error>> to_be_retried;
    std::shared_ptr<const error> outage;
  };

  /// Runs up to `max_in_flight` uploads at once, and those with one key in order. Each request is
  /// built only when its turn comes, since it copies metadata that the messages share.
  future<outcome> write(delivery job, const plugin::output_host& here) override {
    const bool once = host_retries(job) || job.origin->from == sender::mirror;
    batch_progress progress{message_failures(job.messages.size())};
    bloblang::batch_memo::results kept;
    for (std::size_t i = 0; i < job.messages.size(); ++i) {
      auto upload = co_await compute(here.loop, job.messages[i].heavy(), [&] {
        const bloblang::batch_memo memo{&kept};
        return upload_of(job.messages, i);
      });
      while (upload &&
             (progress.running.size() >= max_in_flight || progress.has_running(upload->key))) {
        auto finishing = progress.finish_oldest();
        co_await finishing;
      }
      if (const auto* cause = upload ? progress.obstacle(upload->key) : &upload.error()) {
        progress.failures[i] = std::make_shared<error>(*cause);
        continue;
      }
      auto key = upload->key;
      auto storing = store(std::move(*upload), job.origin, once ? 1 : max_attempts, here);
      progress.running.push_back({i, std::move(key), std::move(storing)});
    }
    while (!progress.running.empty()) {
      auto finishing = progress.finish_oldest();
      co_await finishing;
    }
    auto ended = outcome::of_each(std::move(progress.failures));
    if (!job.origin->fails_by_message()) ended.by_message.clear();
    co_return ended;
  }

  future<result<void>> store(s3::request upload, std::shared_ptr<const exchange> sent_for,
                             int attempts_left, const plugin::host& here) const {
    const auto& origin = *sent_for;
    auto permit = limit->permits->try_acquire();
    if (!permit) permit = co_await limit->permits->acquire(here.loop, &origin.caller_gone);
    if (origin.abandoned()) co_return fail(abandoned_error(origin));
    if (!permit) co_return fail(fault::unavailable, "too many wait for max_in_flight");

    retry_timer retries;
    for (;;) {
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
      const bool may_retry = co_await waiting;
      if (!may_retry) co_return fail(cause);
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
