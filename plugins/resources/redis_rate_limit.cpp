#include <algorithm>
#include <atomic>

#include "core/base/throttle.hpp"
#include "core/crypto/hashing.hpp"
#include "core/encoding/hex.hpp"
#include "core/plugin/rate_limit.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/fields/rate_limit_fields.hpp"
#include "plugins/lib/http_server/window_table.hpp"
#include "plugins/lib/redis/client.hpp"

namespace eddy::resources {
namespace {

/// A fixed window, as Bento keeps it: a counter that expires an interval after its first request.
/// A counter that was left without an expiry gets one, or it would refuse for ever.
constexpr std::string_view count_script = R"(local count = redis.call('INCR', KEYS[1])
local left = redis.call('PTTL', KEYS[1])
if left < 0 then
 redis.call('PEXPIRE', KEYS[1], ARGV[1])
 left = tonumber(ARGV[1])
end
return {count, left})";

constexpr metrics::family counted_locally{
    "eddy_rate_limit_fallbacks_total", metrics::kind::counter,
    "Requests that a shared rate limit counted locally, because Redis failed."};

struct redis_rate_limit final : plugin::rate_limit, redis::client_settings {
  std::string key;

  static void describe(plugin::spec<redis_rate_limit>& spec) {
    spec.name("redis").summary(
        "Allows a number of requests in each interval, across all the replicas that share a "
        "[Redis](redis.md#rate-limits). While that is down, each counts on its own.");
    spec.include<redis::client_settings>();
    fields::describe_rate(spec);
    spec.field("key", &redis_rate_limit::key, "The name of the counter in Redis.")
        .required()
        .not_empty();
  }

  result<void> open(const plugin::identity& self,
                    const plugin::pipeline_context& pipeline) const override {
    state->label = self.name();
    state->fallbacks = pipeline.meters->add(counted_locally, self.metric_labels());
    state->local = std::make_unique<guards::window_table>(count, interval);
    // A test run must not use up the published pipeline's limit.
    if (pipeline.test_run) return {};
    return redis::client::open(*this, self, pipeline).map([&](std::shared_ptr<redis::client> made) {
      state->server = std::move(made);
    });
  }

  future<standing> take(std::string_view part, scheduler& loop) const override {
    if (!state->server) return ready_future<standing>(state->local->take(part, clock::now()));
    return take_shared(suffix_for(part), loop);
  }

  /// A route's key may be long, or a secret such as an API key, so Redis gets only its hash.
  static std::string suffix_for(std::string_view part) {
    if (part.empty()) return {};
    const crypto::fingerprint hash{part};
    return ':' + hex_encode(hash.bytes().substr(0, 16));
  }

  future<standing> take_shared(std::string suffix, scheduler& loop) const {
    redis::command request{"EVAL", count_script, "1"};
    request.add(key, suffix).add(interval);
    auto sending = state->server->send(request, loop);
    const auto answer = co_await sending;
    if (!answer || answer->items().size() != 2) {
      note_fallback(answer ? "Redis's reply is odd" : answer.error().summary);
      co_return state->local->take(suffix, clock::now());
    }
    if (state->warned.load(std::memory_order_relaxed) && state->warned.exchange(false)) {
      log::write(log::level::info, "a rate limit is shared again", {{"label", state->label}});
    }
    const auto taken = static_cast<std::uint64_t>(answer->items()[0].as_integer());
    const std::chrono::milliseconds left{
        std::max<std::int64_t>(answer->items()[1].as_integer(), 1)};
    co_return standing{taken <= count, count - std::min(taken, count), left};
  }

  void note_fallback(const std::string& cause) const {
    const std::lock_guard lock{state->mutex};
    state->fallbacks.add();
    if (!state->warnings.try_pass()) return;
    state->warned = true;
    log::write(log::level::warn, "a rate limit counts locally, so each replica allows all of it",
               {{"label", state->label}, {"error", cause}});
  }

  struct opened {
    std::string label;
    std::shared_ptr<redis::client> server;
    std::unique_ptr<guards::window_table> local;
    std::atomic<bool> warned = false;
    std::mutex mutex;
    metrics::meter fallbacks;
    throttle warnings{std::chrono::seconds{10}};
  };
  std::shared_ptr<opened> state = std::make_shared<opened>();
};

}  // namespace

void add_redis_rate_limit(plugin::registry& registry) { registry.add<redis_rate_limit>(); }

}  // namespace eddy::resources
