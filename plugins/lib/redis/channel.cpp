#include "plugins/lib/redis/channel.hpp"

#include <map>
#include <tuple>

namespace eddy::redis {
namespace {

constexpr std::chrono::milliseconds probe_interval{250};

}  // namespace

result<void> service::may_connect() {
  const auto cause = health.failure();
  if (!cause) return {};
  auto due = next_probe.load();
  if (clock::now() >= due && next_probe.compare_exchange_strong(due, never)) return {};
  return fail(fault::unavailable, cause->summary);
}

void service::report_failure(const error& cause) {
  next_probe = from_now(probe_interval);
  health.report_down(cause);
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
    const bool retired = self->service_->retired;
    // The reply does not matter, because opening the connection reports to the service.
    if (!busy && !retired && self->service_->health.is_down()) std::ignore = self->send({"PING"});
    if (busy || !retired) keep(self, loop);
  });
}

future<reply> channel::send(const command& request) {
  if (connection_ && connection_->is_open()) return connection_->send(request);
  if (auto allowed = service_->may_connect(); !allowed) {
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
    self->service_->report_failure(made.error());
    for (const auto& [request, answered] : waiting) answered.set(fail(made.error()));
    co_return;
  }
  self->service_->health.report_up();
  self->connection_ = *made;
  (*made)->on_failure = [shared = self->service_](const error& cause) {
    shared->report_failure(cause);
  };
  for (const auto& [request, answered] : waiting) (*made)->send(request, answered);
}

}  // namespace eddy::redis
