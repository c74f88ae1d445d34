#include "actors/connection_actor.hpp"

#include "actors/correlator.hpp"
#include "actors/runtime/shard.hpp"
#include "actors/server/http2_requests.hpp"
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
        [this] { listener_->shed_slow.record(http_->socket().remote_ip); });
    handler_.emplace(loop(), correlator_, *http_);
  }

  caf::behavior make_behavior() override {
    listener_->connections[handle()] = &*http_;
    serve();
    return {[this](delivered& reply) { return correlator_.complete(reply); },
            [this](drain) {
              drained_ = true;
              listener_->connections.at(handle())->drain();
            },
            [this](abort_requests) {
              if (http2_) return http2_->abort();
              handler_->abort();
              http_->abort_response();
            },
            [this](stop) { quit(); }};
  }

  void on_exit() override {
    handler_.reset();
    http_.reset();
    http2_.reset();
    listener_->open_connections.add(-1);
    listener_->connections.erase(handle());
    listener_.reset();
  }

 private:
  const pipeline_policy& policy() const { return listener_->routes->policy(); }

  detached serve() {
    bool http2 = false;
    try {
      auto open = co_await handshake();
      http2 = open && http_->caller_speaks_http2();
      while (open && !http2) {
        open = co_await http_->await_request(policy().limits);
        if (!open) break;

        const auto call = make_recycled<exchange>();
        // Keeps the policy alive while the head is read, since a reload may replace it meanwhile.
        auto routes = listener_->routes;
        const auto malformed = co_await http_->read_request(policy(), call->request.emplace());
        http2 = malformed && http_->caller_speaks_http2();
        if (http2) break;
        if (routes != listener_->routes) {
          http_->set_policy(policy());
          routes = listener_->routes;
        }
        auto handling = handler_->serve(*routes, call, malformed, http_->socket());
        co_await handling;
        open = http_->reusable();
      }
    } catch (const std::exception& thrown) {
      log::write(log::level::error, "connection failed", {{"error", thrown.what()}});
    }
    auto ending = http2 ? serve_http2() : http_->close();
    co_await ending;
    tell(handle(), stop{});
  }

  future<void> serve_http2() {
    http2_ = std::make_unique<http2_requests>(loop(), correlator_, *listener_, http_->hand_over());
    listener_->connections[handle()] = &http2_->connection();
    handler_.reset();
    http_.reset();
    auto serving = http2_->serve();
    if (drained_) http2_->connection().drain();
    return serving;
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
                   {{"error", named.error().summary}, {"peer", http_->socket().remote_ip}});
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
  /// Every connection starts with these two. If its caller speaks HTTP/2, `http2_` replaces them.
  std::optional<net::server_connection> http_;
  std::optional<request_handler> handler_;
  std::unique_ptr<http2_requests> http2_;
  bool drained_ = false;
};

}  // namespace

void spawn_connection(shard& home, std::shared_ptr<shard_listener> listener,
                      net::accepted_socket socket) {
  listener->open_connections.add();
  listener->connections.try_emplace(home.spawn<connection_actor>(listener, &socket));
}

}  // namespace eddy::actors
