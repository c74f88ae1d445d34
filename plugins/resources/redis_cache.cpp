#include <algorithm>

#include "core/async/backoff.hpp"
#include "core/async/pause.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/cache/reserving_cache.hpp"
#include "plugins/lib/redis/leases.hpp"
#include "plugins/lib/wrappers/recovery.hpp"

namespace eddy::resources {
namespace {

struct redis_cache final : caching::reserving_cache, redis::client_settings {
  using item = caching::item;
  using action = plugin::cache_action;

  std::string prefix;
  std::optional<duration> default_ttl;
  wrappers::retry_schedule retries{.max_interval = std::chrono::seconds{1},
                                   .max_elapsed_time = std::chrono::seconds{5}};
  duration lease = std::chrono::seconds{10};

  static void describe(plugin::spec<redis_cache>& spec) {
    spec.name("redis").summary(
        "Keeps items in [Redis](redis.md), so that all replicas share them. `dedupe` is then exact "
        "across replicas.");
    spec.include<redis::client_settings>();
    spec.field("prefix", &redis_cache::prefix, "Goes before each key.");
    spec.field("default_ttl", &redis_cache::default_ttl,
               "How long an item lasts. Without one, or with `0s`, until it is deleted.");
    spec.field("retries", &redis_cache::retries,
               "When to try again while Redis is down. No retry starts after a caller's deadline.");
    spec.field("lease", &redis_cache::lease,
               "How long the keys of messages in flight stay reserved after their replica dies.")
        .min(duration{std::chrono::milliseconds{500}});
  }

  result<void> open(const plugin::identity& self,
                    const plugin::pipeline_context& pipeline) const override {
    return redis::client::open(*this, self, pipeline).map([&](std::shared_ptr<redis::client> made) {
      // A test run has separate items, or its keys would count as duplicates after publishing.
      state->is_trial = pipeline.test_run;
      state->prefix =
          state->is_trial ? prefix + "trial-" + request_id::next().text() + ':' : prefix;
      state->held = std::make_shared<redis::leases>(made, reservations(), state->prefix, lease);
      state->server = std::move(made);
    });
  }

  bool blocks() const override { return true; }
  bool is_remote() const override { return true; }
  bool is_down() const override { return state->server && state->server->is_down(); }

  future<result<void>> apply(action what, std::span<item> items, const exchange& origin,
                             scheduler& loop) const override {
    std::vector<redis::command> requests;
    for (const auto& one : items) {
      auto request = prepare(what, one);
      if (!request) co_return fail(std::move(request.error()));
      requests.push_back(std::move(*request));
    }
    // A second `add` would find the key that the first had stored.
    const redis::retry_rules rules{.timer = retries.timer(), .idempotent = what != action::add};
    auto sending = state->server->send_all(requests, rules, origin, loop);
    const auto replies = co_await sending;
    result<void> done;
    for (std::size_t i = 0; i < items.size() && done; ++i)
      done = finish(what, items[i], replies[i]);
    co_return done;
  }

  result<void> apply_now(action what, item& one) const override {
    return prepare(what, one).and_then([&](const redis::command& request) {
      return finish(what, one, state->server->send_and_wait(request));
    });
  }

  future<result<std::vector<bool>>> claim(std::span<const item> wanted,
                                          std::span<const status> statuses, bool waits,
                                          const exchange& origin, scheduler& loop) const override {
    std::vector<const item*> asked;
    for (const auto kind : {status::reserved, status::unreserved}) {
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        if (statuses[i] != kind) continue;
        if (auto usable = check_content(wanted[i]); !usable) co_return fail(usable.error());
        asked.push_back(&wanted[i]);
      }
    }
    std::vector<bool> first(wanted.size());
    if (asked.empty()) co_return first;

    const auto count = static_cast<std::size_t>(std::ranges::count(statuses, status::reserved));
    auto taking = take_leases(asked, count, waits, origin, loop);
    const auto taken = co_await taking;
    if (!taken) co_return fail(taken.error());
    if (taken->is_null()) co_return first;
    const auto verdicts = taken->items();
    if (verdicts.size() != asked.size()) co_return fail(fault::unavailable, "Redis's reply is odd");
    for (std::size_t n = 0; n < asked.size(); ++n) {
      first[static_cast<std::size_t>(asked[n] - wanted.data())] = verdicts[n] == value{1};
    }
    co_return first;
  }

  /// If it `waits`, it does so until no other replica has a lease on the keys.
  future<redis::reply> take_leases(std::span<const item* const> asked, std::size_t count,
                                   bool waits, const exchange& origin, scheduler& loop) const {
    // Two inputs could wait for each other for ever, and a duplicate is better than a hang. By this
    // time, the leases of a dead replica have expired.
    const auto wait_until = origin.deadline.load() == never ? from_now(3 * lease) : never;
    backoff gaps{std::chrono::milliseconds{2}, std::chrono::milliseconds{100}};
    for (;;) {
      state->held->keep_alive(loop);
      const auto request = state->held->take(asked, count, origin.id, clock::now() < wait_until);
      const redis::retry_rules rules{.timer = retries.timer(), .idempotent = true};
      const bool may_arrive = !state->server->is_down();
      auto sending = state->server->send_all({&request, 1}, rules, origin, loop);
      auto replies = co_await sending;
      auto& taken = replies.front();
      if (!taken) {
        // A frozen server runs the script when it thaws, long after the timeout.
        if (may_arrive) free_later(asked.first(count), origin.id, loop);
        // No message is to blame for a script that Redis refuses.
        co_return fail(fault::unavailable, taken.error().summary);
      }
      if (!waits || !taken->is_null()) co_return std::move(taken);
      auto paused = co_await pause(loop, gaps.next(), origin);
      if (!paused) co_return fail(std::move(paused.error()));
    }
  }

  void free_later(std::span<const item* const> leased, request_id holder, scheduler& loop) const {
    std::vector<item> keys;
    for (const auto* one : leased) keys.push_back({.key = one->key});
    state->held->end_later(keys, holder);
    state->held->keep_alive(loop);
  }

  future<result<void>> settle(const exchange& holder, bool delivered,
                              scheduler& loop) const override {
    auto items = reservations()->held_by(&holder);
    if (items.empty()) return ready_future<result<void>>({});
    for (auto& one : items) one.ttl = lifetime_of(one);
    return state->held->end(items, holder.id, delivered, loop);
  }

  void abandon(const exchange* holder, request_id id) const override {
    const auto items = reservations()->held_by(holder);
    if (!items.empty()) state->held->end_later(items, id);
  }

  /// Zero is for ever.
  duration lifetime_of(const item& one) const {
    if (state->is_trial) return std::chrono::hours{1};
    return std::max(one.ttl.value_or(default_ttl.value_or(duration{})), duration{});
  }

  static result<void> check_content(const item& one) {
    if (!redis::leases::looks_like_lease(one.content)) return {};
    return fail(fault::processing, "the value starts with the bytes that mark a reserved key");
  }

  result<redis::command> prepare(action what, const item& one) const {
    if (what == action::get || what == action::remove) {
      redis::command request{what == action::get ? "GET" : "DEL"};
      request.add(state->prefix, one.key);
      return request;
    }
    return check_content(one).map([&] {
      redis::command request{"SET"};
      request.add(state->prefix, one.key).add(one.content);
      if (const auto ttl = lifetime_of(one); ttl != duration{}) request.add("PX").add(ttl);
      if (what == action::add) request.add("NX");
      return request;
    });
  }

  result<void> finish(action what, item& one, const redis::reply& answer) const {
    if (!answer) {
      const auto& cause = answer.error();
      return fail(cause.permanent() ? cause.kind : fault::unavailable, cause.summary);
    }
    // These replace any lease on the key.
    if (what == action::set || what == action::remove) reservations()->cancel(one.key);
    if (what == action::add) one.found = answer->is_null();
    if (what != action::get) return {};
    one.found = !answer->is_null();
    if (one.found) one.content = redis::leases::content_of(answer->text());
    return {};
  }

  struct opened {
    std::shared_ptr<redis::client> server;
    std::shared_ptr<redis::leases> held;
    std::string prefix;
    bool is_trial = false;
  };
  std::shared_ptr<opened> state = std::make_shared<opened>();
};

}  // namespace

void add_redis_cache(plugin::registry& registry) { registry.add<redis_cache>(); }

}  // namespace eddy::resources
