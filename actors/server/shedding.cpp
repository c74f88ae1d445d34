#include "actors/server/shedding.hpp"

#include <algorithm>
#include <vector>

#include "actors/server/route_table.hpp"
#include "core/telemetry/log.hpp"
#include "net/http/caller_connection.hpp"

namespace eddy::actors {
namespace {

constexpr metrics::family shed_connections{"eddy_http_connections_shed_total",
                                           metrics::kind::counter,
                                           "Callers' connections that were closed to make room."};

/// A route or client within its share keeps an idle connection for this long. Otherwise the user
/// who fills the connections would have the others' closed between any two of their requests.
constexpr std::chrono::seconds protected_idle_time{5};

struct idle_connection {
  instant since;
  net::caller_connection* connection;
  shard_listener* listener;
};

}  // namespace

shed_meter::shed_meter(metrics::registry& meters, const char* reason, const char* explanation)
    : count_{meters.add(shed_connections, {{"reason", reason}})}, explanation_{explanation} {}

void shed_meter::record(const std::string& remote_ip) {
  count_.add();
  if (!warnings_.try_pass()) return;
  log::write(log::level::warn, "closing connections to make room",
             {{"reason", explanation_}, {"remote_ip", remote_ip}});
}

void shed_idle_connections(std::span<const std::shared_ptr<shard_listener>> listeners,
                           std::size_t count) {
  std::vector<idle_connection> idle;
  for (const auto& listener : listeners) {
    for (const auto& [actor, connection] : listener->connections) {
      const auto since = connection != nullptr ? connection->idle_since() : std::nullopt;
      if (since) idle.push_back({*since, connection, listener.get()});
    }
  }
  std::ranges::sort(idle, {}, &idle_connection::since);
  const auto unprotected = clock::now() - protected_idle_time;
  for (const auto& [since, connection, listener] : idle) {
    if (count == 0) break;
    if (since > unprotected && connection->socket().slot.standing().any()) continue;
    // One that is draining already counts too, so that repeated calls do not close ever more.
    --count;
    if (connection->draining()) continue;
    connection->drain();
    listener->shed_idle.record(connection->socket().remote_ip);
  }
}

}  // namespace eddy::actors
