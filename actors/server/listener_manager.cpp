#include "actors/server/listener_manager.hpp"

#include <algorithm>
#include <array>

#include <sys/socket.h>

#include "actors/connection_actor.hpp"
#include "actors/graph/graph.hpp"
#include "actors/protocol.hpp"
#include "actors/runtime/shard.hpp"
#include "net/socket/listener.hpp"

namespace eddy::actors {
namespace {

constexpr metrics::family open_connections{"eddy_http_connections", metrics::kind::gauge,
                                           "Callers' connections that are open."};

}  // namespace

struct front_desk::state {
  /// A listener, and its doorway on each shard. A doorway is touched on its own shard only.
  struct entrance {
    std::optional<net::listener> listener;
    std::vector<std::shared_ptr<doorway>> doors;
    /// What its connections were asked to prove: nothing, TLS, or a certificate from these roots.
    std::optional<std::string> admission;
  };

  void mount(const tenant& one, site& place, std::size_t index) {
    auto* actors = one.running != nullptr ? &one.running->actors() : nullptr;
    auto& unfinished = actors != nullptr ? actors->unfinished[index].count : turned_away;
    place.unfinished.push_back(unfinished.take());
    for (const auto& plan : one.routes) {
      auto route = std::static_pointer_cast<const plugin::http_route>(plan.prototype);
      caf::actor entry;
      if (actors != nullptr) {
        entry = std::ranges::find(actors->routes, route, &graph::http_entry::route)->entries[index];
      }
      // Half of the connections stay free for the other pipelines.
      place.routes.push_back({std::move(route), std::move(entry), meters_for(one, plan.id, index),
                              &unfinished, &one, capacity / 2});
    }
  }

  request_meters meters_for(const tenant& one, const plugin::identity& route,
                            std::size_t index) const {
    return {(*shards)[index].loop(), one.context, route, one.access_log, one.callers != nullptr};
  }

  std::shared_ptr<site> make_site(const std::shared_ptr<const site_settings>& settings,
                                  std::size_t index) {
    auto place = std::make_shared<site>(settings, std::vector<mounted_route>{},
                                        meters_for(settings->owner, {.path = "http"}, index));
    mount(settings->owner, *place, index);
    for (const auto& guest : settings->guests) mount(guest, *place, index);
    std::ranges::stable_sort(place->routes, {},
                             [](const auto& one) { return one.route->path.rank(); });
    return place;
  }

  static std::shared_ptr<doorway> make_doorway(const site_settings& wanted) {
    auto door = std::make_shared<doorway>();
    door->open_connections = wanted.owner.context->meters->add(open_connections, {});
    return door;
  }

  void deal_out(entrance& from, net::accepted_socket socket) {
    const auto index = next_shard++ % shards->size();
    let_in(index, from.doors[index], std::move(socket));
  }

  void let_in(std::size_t index, std::shared_ptr<doorway> door, net::accepted_socket socket) const {
    auto& home = (*shards)[index];
    home.loop().post([&home, door = std::move(door),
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
  /// The requests to routes that lead nowhere.
  tally turned_away;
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

void front_desk::serve(const std::vector<site_settings>& sites) {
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
      if (fresh) entrance.doors.push_back(state::make_doorway(wanted));
      shards[i].loop().post([door = entrance.doors[i], next = state_->make_site(settings, i)] {
        door->lead_to(next);
      });
    }
    if (listening) continue;
    entrance.listener->start();
    log::write(log::level::info, "listening",
               {{"address", wanted.address}, {"port", std::to_string(entrance.listener->port())}});
  }
  for (auto each = state_->entrances.begin(); each != state_->entrances.end();) {
    auto& [address, entrance] = *each;
    const bool dropped = !entrance.doors.empty() &&
                         std::ranges::find(sites, address, &site_settings::address) == sites.end();
    if (dropped) state_->close(entrance);
    each = dropped ? state_->entrances.erase(each) : std::next(each);
  }
}

void front_desk::unbind_unserved(const std::vector<site_settings>& sites) {
  for (const auto& unwanted : sites) {
    const auto bound = state_->entrances.find(unwanted.address);
    if (bound != state_->entrances.end() && bound->second.doors.empty()) {
      state_->entrances.erase(bound);
    }
  }
}

result<file_descriptor> front_desk::connect_privately(const site_settings& site) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail(fault::unavailable, "cannot make a connection: " + describe_errno());
  }
  auto door = state::make_doorway(site);
  door->lead_to(state_->make_site(std::make_shared<const site_settings>(site), 0));
  state_->let_in(0, std::move(door), {file_descriptor{ends[0]}, "127.0.0.1"});
  return file_descriptor{ends[1]};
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
