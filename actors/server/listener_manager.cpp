#include "actors/server/listener_manager.hpp"

#include <algorithm>
#include <array>

#include <sys/socket.h>

#include "actors/connection_actor.hpp"
#include "actors/graph/graph.hpp"
#include "actors/protocol.hpp"
#include "actors/runtime/shard.hpp"
#include "core/plugin/http_route.hpp"
#include "net/socket/bind.hpp"
#include "net/socket/listener.hpp"

namespace eddy::actors {
namespace {

constexpr metrics::family open_connections{"eddy_http_connections", metrics::kind::gauge,
                                           "Callers' connections that are open."};

}  // namespace

struct listener_manager::state {
  /// A listening socket, with its state on each shard. Only a shard itself touches that state.
  struct bound_listener {
    std::optional<net::listener> listener;
    std::vector<std::shared_ptr<shard_listener>> shard_listeners;
    /// What connections had to pass. Nothing for plain HTTP, an empty string for TLS, or the roots
    /// that must have issued a client certificate.
    std::optional<std::string> client_auth;
  };

  usage_counter& unfinished_of(const tenant& one, std::size_t index) {
    return one.running != nullptr ? one.running->actors().unfinished[index].count
                                  : standby_requests;
  }

  /// Links a route to its actors on one shard, which spawns them if the shard has none yet.
  mounted_route mount(const route_directory::entry& listed, std::size_t index) {
    const auto& one = *listed.owner;
    // One pipeline may use half of the connections, so that the others stay reachable.
    mounted_route made{.route = listed.route,
                       .meters = meters_for(one, listed.plan->id, index),
                       .unfinished = &unfinished_of(one, index),
                       .owner = &one,
                       .max_callers = connections.capacity() / 2,
                       .id = budget_user::id_of(one.context->name + ' ' + listed.plan->id.path),
                       .has_processors = !listed.plan->processors.empty()};
    made.meters.keep_runs_in(one.runs.get());
    if (one.running != nullptr) {
      const auto& actors = one.running->actors().routes.at(listed.route);
      made.entry = actors.entries->on(index);
      if (actors.refusals != nullptr) made.refusals = actors.refusals->on(index);
    }
    return made;
  }

  request_meters meters_for(const tenant& one, const plugin::identity& route,
                            std::size_t index) const {
    return {(*shards)[index].loop(), one.context, route, one.access_log, one.callers != nullptr};
  }

  std::shared_ptr<route_table> make_route_table(
      const std::shared_ptr<const route_directory>& directory, std::size_t index) {
    const auto& settings = directory->settings;
    auto table = std::make_shared<route_table>(
        directory,
        [this, index](const route_directory::entry& listed) { return mount(listed, index); },
        meters_for(settings.owner, {.path = "http"}, index));
    table->unfinished.push_back(unfinished_of(settings.owner, index).take());
    for (const auto& guest : settings.guests) {
      table->unfinished.push_back(unfinished_of(guest, index).take());
    }
    if (index == starting_shard(*shards)) {
      for (const auto& listed : directory->entries)
        request_meters::declare(*listed.owner->context->meters, listed.plan->id);
    }
    return table;
  }

  static std::shared_ptr<shard_listener> make_shard_listener(const listener_config& wanted) {
    auto shard_side = std::make_shared<shard_listener>();
    auto& meters = *wanted.owner.context->meters;
    shard_side->open_connections = meters.add(open_connections, {});
    shard_side->shed_idle = {meters, "idle", "idle, and the limit on open files allows no more"};
    shard_side->shed_slow = {meters, "slow", "slower than limits.min_transfer_rate"};
    return shard_side;
  }

  void assign_to_shard(bound_listener& from, net::accepted_socket socket) {
    const auto index = next_shard++ % shards->size();
    spawn_on_shard(index, from.shard_listeners[index], std::move(socket));
  }

  void spawn_on_shard(std::size_t index, std::shared_ptr<shard_listener> shard_side,
                      net::accepted_socket socket) const {
    auto& home = (*shards)[index];
    home.loop().post([&home, shard_side = std::move(shard_side),
                      socket = std::make_shared<net::accepted_socket>(std::move(socket))] {
      try {
        spawn_connection(home, shard_side, std::move(*socket));
      } catch (const std::exception& thrown) {
        log::write(log::level::error, "cannot serve a connection", {{"error", thrown.what()}});
      }
    });
  }

  template <class Message>
  void tell_connections(std::size_t index, std::shared_ptr<shard_listener> shard_side,
                        Message message) {
    (*shards)[index].loop().post([shard_side = std::move(shard_side), message] {
      if (!shard_side) return;
      for (const auto& connection : shard_side->connections) tell(connection.first, message);
    });
  }

  /// Has every shard close a few of its idle connections. Each has to look at all its connections
  /// for that, so it closes more than one.
  void shed_idle() {
    if (!shedding.try_pass()) return;
    const auto count = std::max<std::size_t>(1, connections.capacity() / 32 / shards->size());
    for (std::size_t i = 0; i < shards->size(); ++i) {
      std::vector<std::shared_ptr<shard_listener>> on_shard;
      for (const auto& [address, bound] : listeners) {
        if (!bound.shard_listeners.empty()) on_shard.push_back(bound.shard_listeners[i]);
      }
      (*shards)[i].loop().post(
          [on_shard = std::move(on_shard), count] { shed_idle_connections(on_shard, count); });
    }
  }

  void close(bound_listener& closed) {
    if (closed.shard_listeners.empty()) return;
    closed.listener->close();
    drain_connections(closed);
  }

  void drain_connections(bound_listener& closed) {
    std::erase_if(closing, [](const auto& entry) { return entry.second.expired(); });
    for (std::size_t i = 0; i < closed.shard_listeners.size(); ++i) {
      closing.emplace_back(i, closed.shard_listeners[i]);
      tell_connections(i, std::move(closed.shard_listeners[i]), drain{});
    }
    closed.shard_listeners.clear();
  }

  runtime* shards;
  net::connection_limit connections{net::raise_descriptor_limit()};
  /// A search for idle connections takes up to a microsecond for each connection.
  throttle shedding{std::chrono::milliseconds{10} +
                    std::chrono::microseconds{5 * connections.capacity() / shards->size()}};
  /// Counts the requests to routes that have no running pipeline.
  usage_counter standby_requests;
  std::size_t next_shard = 0;
  std::map<std::string, bound_listener> listeners;
  /// The shard listeners whose connections are draining, each with the index of its shard.
  std::vector<std::pair<std::size_t, std::weak_ptr<shard_listener>>> closing;
};

listener_manager::listener_manager(runtime& shards) : state_{std::make_unique<state>(&shards)} {}

listener_manager::~listener_manager() = default;

result<void> listener_manager::bind(const std::vector<listener_config>& configs) {
  for (const auto& wanted : configs) {
    if (state_->listeners.contains(wanted.address)) continue;
    auto bound = net::bind_listener(wanted.address, wanted.socket);
    if (!bound) {
      return fail(fault::unavailable,
                  "cannot listen on " + wanted.address + ": " + bound.error().summary);
    }
    auto& opened = state_->listeners[wanted.address];
    opened.listener.emplace(
        state_->shards->control(), std::move(*bound), state_->connections,
        [this, &opened](net::accepted_socket socket) {
          state_->assign_to_shard(opened, std::move(socket));
        },
        [this] { state_->shed_idle(); });
  }
  return {};
}

void listener_manager::serve(const std::vector<listener_config>& configs) {
  auto& shards = *state_->shards;
  for (const auto& wanted : configs) {
    const auto directory = std::make_shared<const route_directory>(wanted);
    auto& bound_listener = state_->listeners.at(wanted.address);
    const bool listening = !bound_listener.shard_listeners.empty();
    std::optional<std::string> client_auth;
    if (wanted.certificate) client_auth = wanted.certificate->client_roots();
    // A connection that passed other TLS checks must not reach the new pipeline.
    if (std::exchange(bound_listener.client_auth, client_auth) != client_auth) {
      state_->drain_connections(bound_listener);
    }
    const bool fresh = bound_listener.shard_listeners.empty();
    for (std::size_t i = 0; i < shards.size(); ++i) {
      if (fresh) bound_listener.shard_listeners.push_back(state::make_shard_listener(wanted));
      shards[i].loop().post(
          [shard_side = bound_listener.shard_listeners[i],
           next = state_->make_route_table(directory, i)] { shard_side->set_routes(next); });
    }
    if (listening) continue;
    bound_listener.listener->start();
    log::write(
        log::level::info, "listening",
        {{"address", wanted.address}, {"port", std::to_string(bound_listener.listener->port())}});
  }
  for (auto each = state_->listeners.begin(); each != state_->listeners.end();) {
    auto& [address, bound_listener] = *each;
    const bool dropped =
        !bound_listener.shard_listeners.empty() &&
        std::ranges::find(configs, address, &listener_config::address) == configs.end();
    if (dropped) state_->close(bound_listener);
    each = dropped ? state_->listeners.erase(each) : std::next(each);
  }
}

void listener_manager::unbind_unserved(const std::vector<listener_config>& configs) {
  for (const auto& closed : configs) {
    const auto bound = state_->listeners.find(closed.address);
    if (bound != state_->listeners.end() && bound->second.shard_listeners.empty()) {
      state_->listeners.erase(bound);
    }
  }
}

result<file_descriptor> listener_manager::connect_privately(const listener_config& config) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail(fault::unavailable, "cannot make a connection: " + describe_errno());
  }
  auto shard_side = state::make_shard_listener(config);
  shard_side->set_routes(
      state_->make_route_table(std::make_shared<const route_directory>(config), 0));
  state_->spawn_on_shard(0, std::move(shard_side), {file_descriptor{ends[0]}, "127.0.0.1"});
  return file_descriptor{ends[1]};
}

void listener_manager::close_all() {
  for (auto& [address, bound_listener] : state_->listeners) state_->close(bound_listener);
  state_->listeners.clear();
}

void listener_manager::abort_requests() {
  for (const auto& [index, shard_side] : state_->closing) {
    state_->tell_connections(index, shard_side.lock(), actors::abort_requests{});
  }
}

}  // namespace eddy::actors
