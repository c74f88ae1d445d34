#include "plugins/lib/redis/client.hpp"

#include <algorithm>
#include <future>
#include <thread>

#include "plugins/lib/redis/channel.hpp"

namespace eddy::redis {
namespace {

target target_of(const client_settings& settings) {
  target made{.servers = parse_urls(settings.url).value(), .timeout = settings.timeout};
  if (settings.deployment == client_settings::topology::failover) made.master = settings.master;
  made.sentinel_account = settings.sentinel_password.empty()
                              ? made.servers.account
                              : login{settings.sentinel_username, settings.sentinel_password};
  if (made.servers.secure || settings.tls.enabled) made.tls = settings.tls.client_context();
  return made;
}

detached pass_on(future<reply> awaited, std::shared_ptr<std::promise<reply>> waiter) {
  waiter->set_value(co_await awaited);
}

}  // namespace

/// Serves `send_and_wait`. A shard cannot, since it may stop while a worker still waits.
class client::background_loop final : private executor {
 public:
  background_loop() = default;
  background_loop(const background_loop&) = delete;
  background_loop& operator=(const background_loop&) = delete;
  ~background_loop() override {
    loop_.stop();
    thread_.join();
  }

  scheduler& loop() { return loop_; }

 private:
  /// The loop is not a shard, so it may do slow work itself.
  void post(std::function<void()> task) override { task(); }

  net::event_loop loop_{*this, *this};
  std::thread thread_{[this] { loop_.run(); }};
};

client::client(const client_settings& settings, const plugin::identity& owner,
               const plugin::pipeline_context& pipeline)
    : service_{std::make_shared<service>(target_of(settings))} {
  service_->health.open(owner, pipeline);
}

client::~client() { service_->retired = true; }

result<std::shared_ptr<client>> client::open(const client_settings& settings,
                                             const plugin::identity& owner,
                                             const plugin::pipeline_context& pipeline) {
  try {
    return std::make_shared<client>(settings, owner, pipeline);
  } catch (const std::runtime_error& thrown) {
    return fail(fault::unavailable, owner.name() + ": " + thrown.what());
  }
}

bool client::is_down() const { return service_->health.is_down(); }

future<reply> client::send(const command& request, scheduler& loop) const {
  return channel::of(service_, loop)->send(request);
}

future<std::vector<reply>> client::send_all(std::span<const command> requests, retry_rules rules,
                                            const exchange& origin, scheduler& loop) const {
  const auto may_retry = [&](const reply& one) {
    if (one || one.error().permanent()) return false;
    return rules.idempotent || one.error().kind == fault::unavailable;
  };
  std::vector<reply> replies(requests.size());
  std::vector<std::pair<std::size_t, future<reply>>> sent;
  for (std::uint32_t retries = 0;; ++retries) {
    sent.clear();
    for (std::size_t i = 0; i < requests.size(); ++i) {
      if (retries == 0 || may_retry(replies[i])) sent.emplace_back(i, send(requests[i], loop));
    }
    for (auto& one : sent) {
      auto answer = co_await one.second;
      replies[one.first] = std::move(answer);
    }
    const auto failed = std::ranges::find_if(replies, may_retry);
    if (failed == replies.end() || retries == rules.max_retries) co_return replies;
    auto waiting = rules.timer.wait(loop, failed->error(), origin);
    const bool again = co_await waiting;
    if (!again) co_return replies;
  }
}

reply client::send_and_wait(const command& request) const {
  std::call_once(background_started_, [&] { background_ = std::make_unique<background_loop>(); });
  auto& loop = background_->loop();
  const auto waiter = std::make_shared<std::promise<reply>>();
  auto answer = waiter->get_future();
  loop.post([this, &request, &loop, waiter] { pass_on(send(request, loop), waiter); });
  return answer.get();
}

}  // namespace eddy::redis
