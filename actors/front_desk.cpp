#include "actors/front_desk.hpp"

#include <algorithm>

#include "actors/connection_actor.hpp"
#include "actors/graph.hpp"
#include "actors/protocol.hpp"
#include "actors/shard.hpp"
#include "net/listener.hpp"

namespace eddy::actors {
namespace {

constexpr metrics::family open_connections{"eddy_http_connections", metrics::kind::gauge,
                                           "Callers' connections that are open."};

std::shared_ptr<site> make_site(const std::shared_ptr<const site_settings>& settings, graph& actors,
                                std::size_t index, scheduler& loop) {
  const auto meters_for = [&](const plugin::identity& route) {
    return request_meters{loop, settings->pipeline, route, settings->access_log};
  };
  std::vector<mounted_route> routes;
  for (const auto& each : actors.routes) {
    const auto& address = each.route->address;
    if (address.empty() ? settings->shared : address == settings->address) {
      routes.push_back({each.route, each.entries[index], meters_for(each.id)});
    }
  }
  std::ranges::stable_sort(routes, {}, [](const auto& one) { return one.route->path.rank(); });
  return std::make_shared<site>(settings, std::move(routes), meters_for({.path = "http"}),
                                actors.unfinished[index].count.take());
}

}  // namespace

struct front_desk::state {
  /// A listener, and its doorway on each shard. A doorway is touched on its own shard only.
  struct entrance {
    std::optional<net::listener> listener;
    std::vector<std::shared_ptr<doorway>> doors;
    /// What its connections were asked to prove: nothing, TLS, or a certificate from these roots.
    std::optional<std::string> admission;
  };

  void deal_out(entrance& from, net::accepted_socket socket) {
    const auto index = next_shard++ % shards->size();
    auto& home = (*shards)[index];
    home.loop().post([&home, door = from.doors[index],
                      socket = std::make_shared<net::accepted_socket>(std::move(socket))] {
      try {
        spawn_connection(home, door, std::move(*socket));
      } catch (const std::exception& thrown) {
        log::write(log::level::error, "cannot serve a connection", {{"error", thrown.what()}});
      }
    });
  }

  template <class Message>
  void tell_connections(std::size_t index, std::shared_ptr<doorway> door, Message said) {
    (*shards)[index].loop().post([door = std::move(door), said] {
      if (!door) return;
      for (const auto& connection : door->connections) tell(connection, said);
    });
  }

  void close(entrance& unwanted) {
    if (unwanted.doors.empty()) return;
    unwanted.listener->close();
    wind_down_connections(unwanted);
  }

  void wind_down_connections(entrance& unwanted) {
    std::erase_if(closing, [](const auto& entry) { return entry.second.expired(); });
    for (std::size_t i = 0; i < unwanted.doors.size(); ++i) {
      closing.emplace_back(i, unwanted.doors[i]);
      tell_connections(i, std::move(unwanted.doors[i]), wind_down{});
    }
    unwanted.doors.clear();
  }

  runtime* shards;
  std::size_t capacity = net::connection_capacity();
  tally connections;
  std::size_t next_shard = 0;
  std::map<std::string, entrance> entrances;
  /// Doorways that last as long as their connections, by shard.
  std::vector<std::pair<std::size_t, std::weak_ptr<doorway>>> closing;
};

front_desk::front_desk(runtime& shards) : state_{std::make_unique<state>(&shards)} {}

front_desk::~front_desk() = default;

result<void> front_desk::bind(const std::vector<site_settings>& sites) {
  for (const auto& wanted : sites) {
    if (state_->entrances.contains(wanted.address)) continue;
    auto bound = net::listener::bind(net::parse_host_port(wanted.address).value());
    if (!bound) {
      return fail(fault::unavailable,
                  "cannot listen on " + wanted.address + ": " + bound.error().summary);
    }
    auto& opened = state_->entrances[wanted.address];
    opened.listener.emplace(state_->shards->control(), std::move(*bound), state_->connections,
                            state_->capacity, [this, &opened](net::accepted_socket socket) {
                              state_->deal_out(opened, std::move(socket));
                            });
  }
  return {};
}

void front_desk::serve(const std::vector<site_settings>& sites, pipeline& target) {
  auto& shards = *state_->shards;
  for (const auto& wanted : sites) {
    const auto settings = std::make_shared<const site_settings>(wanted);
    auto& entrance = state_->entrances.at(wanted.address);
    const bool listening = !entrance.doors.empty();
    std::optional<std::string> admission;
    if (wanted.certificate) admission = wanted.certificate->client_roots();
    // A connection that was let in on other terms must not reach the new pipeline.
    if (std::exchange(entrance.admission, admission) != admission) {
      state_->wind_down_connections(entrance);
    }
    const bool fresh = entrance.doors.empty();
    for (std::size_t i = 0; i < shards.size(); ++i) {
      if (fresh) {
        entrance.doors.push_back(std::make_shared<doorway>());
        entrance.doors[i]->open_connections = wanted.pipeline->meters->add(open_connections, {});
      }
      auto& loop = shards[i].loop();
      loop.post([door = entrance.doors[i], next = make_site(settings, target.actors(), i, loop)] {
        door->current = next;
      });
    }
    if (listening) continue;
    entrance.listener->start();
    log::write(log::level::info, "listening",
               {{"address", wanted.address}, {"port", std::to_string(entrance.listener->port())}});
  }
  for (auto& [address, entrance] : state_->entrances) {
    if (std::ranges::find(sites, address, &site_settings::address) != sites.end()) continue;
    state_->close(entrance);
  }
  unbind_unserved();
}

void front_desk::unbind_unserved() {
  std::erase_if(state_->entrances, [](const auto& entry) { return entry.second.doors.empty(); });
}

void front_desk::close_all() {
  for (auto& [address, entrance] : state_->entrances) state_->close(entrance);
  state_->entrances.clear();
}

void front_desk::give_up() {
  for (const auto& [index, door] : state_->closing) {
    state_->tell_connections(index, door.lock(), actors::give_up{});
  }
}

}  // namespace eddy::actors
