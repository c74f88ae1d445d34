#include "net/http/http_pool.hpp"

#include <algorithm>
#include <utility>

#include "net/http/origin_pool.hpp"

namespace eddy::net {
namespace {

constexpr std::chrono::milliseconds shortest_sweep_gap{250};
constexpr std::chrono::seconds longest_sweep_gap{5};

}  // namespace

http_pool::http_pool(scheduler& loop, std::optional<tls_context> tls, const pipeline_policy& policy,
                     duration idle_timeout, const std::vector<std::string>& dns_servers,
                     bool offers_http2)
    : policy_{std::make_shared<const pipeline_policy>(policy)},
      connector_{std::make_shared<connector>(loop, std::move(tls), dns_servers)},
      offers_http2_{offers_http2},
      idle_timeout_{idle_timeout},
      sweeper_{loop, [this] { sweep(); }} {}

// NOLINTNEXTLINE(bugprone-exception-escape): a stream that is shared can always share itself.
http_pool::~http_pool() {
  for (const auto& pools : origins_) {
    for (const auto& [authority, pool] : pools) pool->detach();
  }
}

future<call_result> http_pool::call(const origin& server,
                                    std::shared_ptr<const upstream_request> request,
                                    call_options&& options) {
  return pool_of(server)->call(server, std::move(request), std::move(options));
}

future<result<void>> http_pool::warm(origin server, instant deadline) {
  const auto pool = pool_of(server);
  auto opened = co_await pool->open(server, true, deadline);
  if (!opened) co_return fail(std::move(opened.error()));
  pool->keep(std::move(*opened), duration::max());
  co_return result<void>{};
}

future<lookup_result> http_pool::resolve(host_port name, instant deadline) {
  const auto own_connector = connector_;
  auto resolving = own_connector->names().resolve(std::move(name), deadline);
  co_return co_await resolving;
}

const std::shared_ptr<origin_pool>& http_pool::pool_of(const origin& server) {
  auto& pools = origins_[(server.secure ? 1 : 0) + (server.h2c ? 2 : 0)];
  auto& pool = server.peer.empty() ? pools[server.authority] : pools[server.text()];
  if (pool) return pool;
  sweep_by(from_now(longest_sweep_gap));
  return pool = std::make_shared<origin_pool>(*this, server);
}

void http_pool::sweep_by(instant due) {
  if (due >= next_sweep_) return;
  next_sweep_ = std::min(next_sweep_, std::max(due, from_now(shortest_sweep_gap)));
  sweeper_.set(next_sweep_);
}

void http_pool::sweep() {
  const auto now = clock::now();
  auto due = later(now, longest_sweep_gap);
  for (auto& pools : origins_) {
    for (const auto& [authority, pool] : pools) due = std::min(due, pool->sweep(now));
    std::erase_if(pools, [](const auto& entry) {
      return entry.second->empty() && entry.second.use_count() == 1;
    });
  }
  next_sweep_ = never;
  if (!std::ranges::all_of(origins_, [](const auto& pools) { return pools.empty(); }))
    sweep_by(due);
}

void http_pool::count_idle(std::ptrdiff_t change) {
  idle_count_ += change;
  if (on_idle_change) on_idle_change(change);
}

}  // namespace eddy::net
