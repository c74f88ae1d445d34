#include "plugins/lib/redis/channel.hpp"

#include <map>

#include "core/telemetry/log.hpp"

namespace eddy::redis {
namespace {

constexpr std::chrono::milliseconds probe_interval{250};

}  // namespace

result<void> health::may_connect() {
  const std::lock_guard lock{mutex_};
  if (!down_) return {};
  if (clock::now() < next_probe_) return fail(fault::unavailable, cause_);
  next_probe_ = never;
  return {};
}

void health::report_success() {
  const std::lock_guard lock{mutex_};
  if (down_.exchange(false)) log::write(log::level::info, "Redis is up", {{"label", component_}});
}

void health::report_failure(const error& cause) {
  const std::lock_guard lock{mutex_};
  cause_ = cause.summary;
  next_probe_ = from_now(probe_interval);
  if (down_.exchange(true)) return;
  log::write(log::level::error, "Redis is down", {{"label", component_}, {"error", cause_}});
}

std::shared_ptr<channel> channel::of(const std::shared_ptr<service>& shared, scheduler& loop) {
  thread_local std::map<std::pair<const service*, const scheduler*>, std::weak_ptr<channel>> all;
  const std::pair key{shared.get(), &loop};
  if (auto known = all[key].lock()) return known;
  std::erase_if(all, [](const auto& entry) { return entry.second.expired(); });
  auto made = std::make_shared<channel>(shared, loop);
  all[key] = made;
  keep(made, loop);
  return made;
}

channel::channel(std::shared_ptr<service> shared, scheduler& loop)
    : service_{std::move(shared)}, dialer_{loop, service_->to} {}

void channel::keep(std::shared_ptr<channel> self, scheduler& loop) {
  loop.after(std::chrono::seconds{1}, [self = std::move(self), &loop] {
    const bool busy =
        !self->waiting_.empty() || (self->connection_ && !self->connection_->is_idle());
    if (busy || !self->service_->retired) keep(self, loop);
  });
}

future<reply> channel::send(const command& request) {
  if (connection_ && connection_->is_open()) return connection_->send(request);
  if (auto allowed = service_->state.may_connect(); !allowed) {
    return ready_future<reply>(fail(std::move(allowed.error())));
  }
  auto answer = waiting_.emplace_back(request, promise<reply>{}).second.get_future();
  if (waiting_.size() == 1) connect(shared_from_this());
  return answer;
}

detached channel::connect(std::shared_ptr<channel> self) {
  auto dialing = self->dialer_.dial();
  const auto made = co_await dialing;
  const auto waiting = std::exchange(self->waiting_, {});
  if (!made) {
    self->service_->state.report_failure(made.error());
    for (const auto& [request, answered] : waiting) answered.set(fail(made.error()));
    co_return;
  }
  self->service_->state.report_success();
  self->connection_ = *made;
  (*made)->on_failure = [shared = self->service_](const error& cause) {
    shared->state.report_failure(cause);
  };
  for (const auto& [request, answered] : waiting) (*made)->send(request, answered);
}

}  // namespace eddy::redis
