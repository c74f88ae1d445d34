#include "actors/connection_actor.hpp"

#include "actors/correlator.hpp"
#include "actors/runtime/shard.hpp"
#include "actors/server/request_handler.hpp"
#include "net/http1/server_connection.hpp"

namespace eddy::actors {
namespace {

class connection_actor final : public shard_actor {
 public:
  connection_actor(caf::actor_config& config, shard* home, std::shared_ptr<shard_listener> listener,
                   net::accepted_socket* socket)
      : shard_actor{config, home}, listener_{std::move(listener)} {
    http_.emplace(
        loop(), std::move(*socket), [this] { handler_->on_hang_up(); },
        [this] { listener_->shed_slow.record(http_->remote_ip()); });
    handler_.emplace(loop(), correlator_, *http_);
  }

  caf::behavior make_behavior() override {
    listener_->connections[handle()] = &*http_;
    serve();
    return {[this](delivered& reply) { return correlator_.complete(reply); },
            [this](drain) { http_->drain(); },
            [this](abort_requests) {
              handler_->abort();
              http_->abort_response();
            },
            [this](stop) { quit(); }};
  }

  void on_exit() override {
    handler_.reset();
    http_.reset();
    listener_->open_connections.add(-1);
    listener_->connections.erase(handle());
    listener_.reset();
  }

 private:
  /// The listener's own policy, which holds until a request has been routed.
  const pipeline_policy& policy() const {
    return *listener_->routes->directory->settings.owner.context->policy;
  }

  detached serve() {
    try {
      auto open = co_await handshake();
      while (open) {
        open = co_await http_->await_request(policy().limits);
        if (!open) break;

        const auto call = make_recycled<exchange>();
        // Keeps the policy alive while the head is read, since a reload may replace it meanwhile.
        auto routes = listener_->routes;
        const auto malformed = co_await http_->read_request(policy(), call->request.emplace());
        if (routes != listener_->routes) {
          http_->set_policy(policy());
          routes = listener_->routes;
        }
        if (const auto& trusted = routes->directory->settings.socket.trusted_proxies;
            !trusted.empty()) {
          http_->identify_client(*call->request, trusted);
        }
        call->policy = &policy();
        call->from = eddy::sender::caller;

        auto handling = malformed ? handler_->reject(*routes, *call, *malformed)
                                  : handler_->handle(*routes, call);
        co_await handling;
        open = http_->reusable();
      }
    } catch (const std::exception& thrown) {
      log::write(log::level::error, "connection failed", {{"error", thrown.what()}});
    }
    co_await http_->close();
    tell(handle(), stop{});
  }

  /// Reads the PROXY protocol header and starts TLS, if the listener has them. Returns false if
  /// either fails.
  future<bool> handshake() {
    const auto directory = listener_->routes->directory;
    const auto* listening = &directory->settings;
    if (listening->socket.proxy_protocol) {
      const auto named =
          co_await http_->read_proxy_header(listening->socket.trusted_proxies, policy().limits);
      if (!named) {
        // A load balancer's health check may only connect and close.
        const bool wrong = named.error().kind == fault::invalid;
        log::write(wrong ? log::level::warn : log::level::debug, "refused a connection",
                   {{"error", named.error().summary}, {"peer", http_->remote_ip()}});
        co_return false;
      }
    }
    const auto certificate = listening->certificate;
    if (!certificate) co_return true;
    const auto settings = certificate->current(loop());
    const auto secured = co_await http_->start_tls(settings, policy().limits);
    if (!secured) log::write(log::level::debug, secured.error().summary);
    co_return secured.has_value();
  }

  std::shared_ptr<shard_listener> listener_;
  correlator correlator_{*this};
  std::optional<net::server_connection> http_;
  std::optional<request_handler> handler_;
};

}  // namespace

void spawn_connection(shard& home, std::shared_ptr<shard_listener> listener,
                      net::accepted_socket socket) {
  listener->open_connections.add();
  listener->connections.try_emplace(home.spawn<connection_actor>(listener, &socket));
}

}  // namespace eddy::actors
