#include "actors/connection_actor.hpp"

#include "actors/correlator.hpp"
#include "actors/runtime/shard.hpp"
#include "actors/server/reply.hpp"
#include "core/message/exchange_state.hpp"
#include "net/http/problem.hpp"
#include "net/http1/server_connection.hpp"

namespace eddy::actors {
namespace {

/// Never sent. It stands for a caller who left, in metrics and the access log.
constexpr unsigned hung_up_status = 499;

class connection_actor final : public shard_actor {
 public:
  connection_actor(caf::actor_config& config, shard* home, std::shared_ptr<shard_listener> listener,
                   net::accepted_socket* socket)
      : shard_actor{config, home}, listener_{std::move(listener)} {
    http_.emplace(loop(), std::move(*socket), [this] { stop_waiting(hung_up_status); });
    deadline_.emplace(loop(), [this] { check_deadline(); });
  }

  caf::behavior make_behavior() override {
    serve();
    return {[this](delivered& reply) { return correlator_.settle(reply); },
            [this](drain) { http_->drain(); },
            [this](abort_requests) {
              stop_waiting(503);
              http_->cut_stream();
            },
            [this](stop) { quit(); }};
  }

  void on_exit() override {
    deadline_.reset();
    http_.reset();
    listener_->open_connections.add(-1);
    listener_->connections.erase(handle());
    listener_.reset();
  }

 private:
  const pipeline_policy& policy() const {
    return *listener_->current->settings->owner.context->policy;
  }

  detached serve() {
    try {
      auto open = co_await secure();
      while (open) {
        open = co_await http_->await_request(policy().limits);
        if (open) open = co_await serve_request();
      }
    } catch (const std::exception& thrown) {
      log::write(log::level::error, "connection failed", {{"error", thrown.what()}});
    }
    co_await http_->close();
    tell(handle(), stop{});
  }

  future<bool> secure() {
    const auto certificate = listener_->current->settings->certificate;
    if (!certificate) co_return true;
    const auto settings = certificate->current(loop());
    const auto secured = co_await http_->start_tls(settings, policy().limits);
    if (!secured) log::write(log::level::debug, secured.error().summary);
    co_return secured.has_value();
  }

  future<bool> serve_request() {
    const auto call = make_recycled<exchange>();
    // It owns the rules that the head is read under, and a reload may replace it meanwhile.
    auto place = listener_->current;
    const auto wrong = co_await http_->read_request(policy(), call->request.emplace());
    const auto start = clock::now();
    if (place != listener_->current) {
      http_->set_policy(policy());
      place = listener_->current;
    }
    call->policy = &policy();
    call->from = eddy::sender::caller;

    route_table::destination found;
    usage_counter::reservation caller_slot;
    http_response response;
    if (!wrong) {
      found = place->find(*call->request);
      if (found.mounted != nullptr && !enter(*found.mounted, *call, caller_slot)) {
        response = turn_away(*found.mounted, *call);
      } else if (auto own = answer_without_pipeline(found, *call)) {
        response = std::move(*own);
      } else {
        response = co_await run_pipeline(*found.mounted, call);
      }
      if (found.mounted != nullptr) found.mounted->route->decorate(*call->request, response);
    } else {
      call->request.reset();
      response = net::problem(wrong->status, wrong->detail, call->id);
    }

    auto& meters = found.mounted != nullptr ? found.mounted->meters : place->unrouted;
    const auto status = response.status;
    result<bool> more = false;
    if (!hung_up_) {
      auto responding = http_->respond(std::move(response));
      more = co_await responding;
    }
    if (!more) {
      meters.host().log(log::level::error, "response cut short", call.get(),
                        {{"error", more.error().summary}});
    }
    if (found.service == nullptr) {
      meters.count_answered(*call, hung_up_ ? hung_up_status : status, clock::now() - start);
    }
    co_return more.value_or(false);
  }

  /// Puts the request under the terms of its route's pipeline. False if that has too many.
  bool enter(const mounted_route& mounted, exchange& call,
             usage_counter::reservation& caller_slot) {
    call.unfinished = mounted.unfinished->take();
    if (!mounted.of->callers) return true;
    call.policy = mounted.of->context->policy;
    http_->set_policy(*call.policy);
    caller_slot = usage_counter::reservation{*mounted.of->callers};
    return caller_slot.grow(1, mounted.max_callers);
  }

  [[gnu::cold]] http_response turn_away(const mounted_route& mounted, const exchange& call) {
    http_->drain();
    return net::failure_reply(503,
                              {fault::unavailable, "the pipeline holds half of all connections"},
                              call, mounted.meters.host());
  }

  future<http_response> run_pipeline(mounted_route& mounted,
                                     const std::shared_ptr<exchange>& call) {
    const auto& route = *mounted.route;
    const auto host = mounted.meters.host();
    auto reading = http_->read_body(
        *call->request, [self = call.get(), &route] { self->deadline = from_now(route.timeout); });
    auto body = co_await reading;
    if (!body) {
      co_return net::failure_reply(body.error(), *call, host);
    }
    if (route.checks_body()) {
      auto refusal = co_await check_body(*body, route, *call, host);
      if (refusal) co_return std::move(*refusal);
    }

    mounted.meters.count_received();
    call->deadline = from_now(route.timeout);
    call->send_informational = [this](unsigned status, const header_block& headers) {
      http_->send_informational(status, headers);
    };
    delivery job{call};
    job.messages.emplace_back(std::move(*body), metadata{call});
    waiting_for_ = call.get();
    cut_off_with_.reset();
    deadline_->set(call->deadline);
    auto asking = correlator_.ask(handle(), mounted.entry, std::move(job));
    auto ended = co_await asking;
    deadline_->cancel();
    waiting_for_ = nullptr;
    call->send_informational = nullptr;

    if (cut_off_with_) co_return net::failure_reply(*cut_off_with_, *ended.failure, *call, host);
    // Whatever the pipeline made of it, a request that never arrived whole has not succeeded.
    if (const auto& cause = http_->body_failure()) ended = outcome::failed(*cause);
    if (call->has_state()) {
      const bool refused = ended.answer && unhandled_error(ended.answer->messages) != nullptr;
      co_await call->state().completion.run(!ended.failure && !refused, loop());
    }
    auto replying = reply_to(std::move(ended), route, *call, host);
    co_return co_await replying;
  }

  void check_deadline() {
    if (clock::now() < waiting_for_->deadline.load()) return deadline_->set(waiting_for_->deadline);
    stop_waiting(http_->waiting_for_caller() ? 408 : 504);
  }

  /// Answers without the pipeline's outcome, and tells the pipeline so.
  void stop_waiting(unsigned status) {
    hung_up_ |= status == hung_up_status;
    if (waiting_for_ == nullptr) return;
    cut_off_with_ = status;
    waiting_for_->caller_gone.fire();
    correlator_.fail_all(status == 503 ? error{fault::unavailable, "shutdown_timeout passed"}
                                       : error{fault::timeout, "the input's timeout passed"});
  }

  std::shared_ptr<shard_listener> listener_;
  std::optional<net::server_connection> http_;
  std::optional<net::timer> deadline_;
  correlator correlator_;
  exchange* waiting_for_ = nullptr;
  std::optional<unsigned> cut_off_with_;
  bool hung_up_ = false;
};

}  // namespace

void spawn_connection(shard& home, std::shared_ptr<shard_listener> listener,
                      net::accepted_socket socket) {
  listener->open_connections.add();
  listener->connections.insert(home.spawn<connection_actor>(listener, &socket));
}

}  // namespace eddy::actors
