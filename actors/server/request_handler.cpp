#include "actors/server/request_handler.hpp"

#include "actors/server/final_response.hpp"
#include "actors/server/refusals.hpp"
#include "core/base/recycled.hpp"
#include "core/message/body_stream.hpp"
#include "core/message/exchange_state.hpp"
#include "core/message/limited_body.hpp"
#include "core/message/upstream_usage.hpp"
#include "core/observe/recorder.hpp"
#include "core/plugin/http_route.hpp"
#include "net/http/grpc_reply.hpp"
#include "net/http/problem.hpp"
#include "net/http/reply.hpp"

namespace eddy::actors {
namespace {

/// Never sent. As in nginx, it marks a caller who hung up, in metrics and the access log.
constexpr unsigned hung_up_status = 499;

error timed_out() { return {fault::timeout, "the input's timeout passed"}; }

/// The response that a request gets on its head alone: from a service endpoint such as `/ready`, a
/// 404 or 405, a CORS preflight, or a guard's rejection. Nothing if it goes on to the pipeline.
std::optional<http_response> local_response(const route_table::match& found, const exchange& call) {
  if (found.service != nullptr) return (*found.service)(call);
  if (found.mounted == nullptr) {
    if (call.request->path == "*") return http_response{};
    return net::problem(404, "no route has this path", call.id);
  }
  const auto& route = *found.mounted->route;
  if (auto preflight = route.preflight(call)) return preflight;
  if (!found.allowed_methods.empty()) {
    auto rejection = net::problem(405, "this path takes " + found.allowed_methods, call.id);
    rejection.headers.add("Allow", found.allowed_methods);
    return rejection;
  }
  return route.check_head(call);
}

/// Removes the headers that only a guard may set. They go on every route, since an open route may
/// lead to the same upstream as a guarded one.
void remove_identity_headers(exchange& call) {
  call.request->headers.remove_if([&](const header& field) {
    return std::ranges::any_of(call.policy->identity_headers,
                               [&](const auto& name) { return may_pass_for(name, field.name); });
  });
}

/// Buffers `body` and runs the route's checks on it, such as a signature. Returns any rejection.
future<std::optional<http_response>> check_body(std::shared_ptr<const payload>& body,
                                                const plugin::http_route& route,
                                                plugin::guard_check& guards) {
  const auto& call = *guards.call;
  if (body->stream) {
    body->stream->idle_timeout = route.timeout;
    auto whole = co_await collect(body, call);
    if (!whole) co_return net::failure_reply(whole.error(), call, guards.input);
    body = std::move(*whole);
  }
  const bool heavy = body->bytes.size() > small_body_bytes || !body->content_encoding.empty();
  if (guards.needs_body) {
    auto rejection = co_await compute(guards.input.loop, heavy,
                                      [&] { return route.authorize_body(guards, *body); });
    if (!rejection) rejection = co_await route.admit(guards);
    if (rejection) co_return rejection;
  }
  if (route.checks_body()) {
    auto rejection =
        co_await compute(guards.input.loop, heavy, [&] { return route.check_body(call, *body); });
    if (rejection) co_return rejection;
  }
  if (!guards.needs_recall) co_return std::nullopt;
  co_return co_await route.recall(guards, *body);
}

void start_observing(exchange& call, const request_meters& meters) {
  if (meters.has_access_log()) call.upstream = make_recycled<upstream_usage>();
  if (const auto input = meters.host(); observe::is_watched(input)) {
    observe::recorder::attach(call, input, nullptr);
  }
}

[[gnu::cold]] void end_observing(observe::recorder& recorder, const mounted_route* mounted,
                                 unsigned status, std::optional<grpc::code> grpc_status) {
  observe::attribute_list known;
  if (mounted != nullptr) known.emplace_back("http.route", mounted->route->path.text());
  if (grpc_status) known.emplace_back("rpc.grpc.status_code", static_cast<unsigned>(*grpc_status));
  recorder.end_input(status, known);
}

}  // namespace

request_handler::request_handler(scheduler& loop, correlator& deliveries,
                                 net::server_stream& stream)
    : deliveries_{deliveries}, stream_{stream}, deadline_{loop, [this] { check_deadline(); }} {}

future<void> request_handler::serve(route_table& routes, const std::shared_ptr<exchange>& call,
                                    const std::optional<net::protocol_error>& malformed,
                                    net::caller_socket& caller) {
  if (const auto& trusted = routes.directory->settings.socket.trusted_proxies; !trusted.empty()) {
    caller.identify_client(*call->request, trusted);
  }
  call->policy = &routes.policy();
  call->from = sender::caller;
  return malformed ? reject(routes, *call, *malformed) : handle(routes, call);
}

future<void> request_handler::handle(route_table& routes, const std::shared_ptr<exchange>& call) {
  const auto start = clock::now();
  const auto found = routes.find(*call->request);
  auto* const mounted = found.mounted;

  usage_counter::reservation slot;
  http_response response;
  header_block from_guards;
  auto& meters = mounted != nullptr ? mounted->meters : routes.unrouted;
  const auto no_room = mounted != nullptr ? admit(*mounted, *call, slot) : std::nullopt;
  if (found.service == nullptr) start_observing(*call, meters);
  if (no_room) {
    response = overloaded(*no_room, *mounted, *call);
  } else if (auto local = local_response(found, *call)) {
    response = std::move(*local);
  } else {
    const auto input = mounted->meters.host();
    plugin::guard_check guards{call, input, routes.guard_state};
    response = co_await run_pipeline(*mounted, guards);
    if (guards.remember) {
      auto remembering = guards.remember(std::move(response));
      response = co_await remembering;
    }
    from_guards = std::move(guards.response_headers);
  }
  if (mounted != nullptr) {
    finish_response(*mounted->route, *call, from_guards, response);
    const bool cancelled = std::exchange(cancelled_, false);
    if (mounted->refusals) tell_archive(*mounted, *call, response, cancelled);
  }

  const auto status = response.status;
  if (call->recorder && !hung_up_) call->recorder->note_response(response);
  std::optional<grpc::code> grpc_status;
  auto responding = call->request->grpc ? respond_to_grpc(std::move(response), grpc_status)
                                        : respond(std::move(response));
  const auto sent = co_await responding;

  if (call->recorder) {
    if (!sent) call->recorder->note_failure(sent.error());
    end_observing(*call->recorder, mounted, hung_up_ ? hung_up_status : status, grpc_status);
  }
  if (!sent) {
    meters.host().log(log::level::error, "response cut short", call.get(),
                      {{"error", sent.error().summary}});
  }
  if (found.service == nullptr) record(meters, *call, status, grpc_status, start);
}

future<void> request_handler::reject(route_table& routes, exchange& call,
                                     const net::protocol_error& malformed) {
  const auto start = clock::now();
  const bool is_grpc = call.request->grpc;
  call.request.reset();
  auto response = net::problem(malformed.status, malformed.detail, call.id);
  std::optional<grpc::code> grpc_status;
  auto responding =
      is_grpc ? respond_to_grpc(std::move(response), grpc_status) : respond(std::move(response));
  std::ignore = co_await responding;  // Only a streamed body can fail.
  record(routes.unrouted, call, malformed.status, grpc_status, start);
}

/// Counts the request in its pipeline, and applies that pipeline's policy to it. Returns the cause
/// if there is no room for the request.
std::optional<error> request_handler::admit(const mounted_route& mounted, exchange& call,
                                            usage_counter::reservation& slot) {
  call.unfinished = mounted.unfinished->take();
  const auto& callers = mounted.owner->callers;
  if (callers) {
    call.policy = mounted.owner->context->policy;
    stream_.set_policy(*call.policy);
  }
  // This comes before any refusal, whose record must not show an identity that the caller chose.
  if (!call.policy->identity_headers.empty()) remove_identity_headers(call);
  if (callers) {
    slot = usage_counter::reservation{*callers};
    if (!slot.grow(1, mounted.max_callers)) {
      return error{fault::unavailable, "the pipeline holds half of all connections"};
    }
  }
  const auto user = stream_.assign(mounted.id);
  if (!user) {
    return error{fault::unavailable, "the limit on open files allows no more connections"};
  }
  call.user = *user;
  if (memory_account{call}.overdrawn()) return budget_spent();
  return std::nullopt;
}

http_response request_handler::overloaded(const error& cause, const mounted_route& mounted,
                                          const exchange& call) {
  stream_.drain();
  if (call.recorder) call.recorder->note_failure(cause);
  return net::failure_reply(cause, call, mounted.meters.host());
}

future<http_response> request_handler::run_pipeline(mounted_route& mounted,
                                                    plugin::guard_check& guards) {
  const auto& route = *mounted.route;
  const auto& call = guards.call;
  const auto& input = guards.input;
  if (route.has_guards()) {
    auto rejection = co_await route.authorize(guards);
    if (rejection) co_return std::move(*rejection);
    if (hung_up_) co_return http_response{};
  }

  // Each piece of a streamed upload restarts the timeout.
  auto reading = stream_.read_body(
      *call->request, [self = call.get(), &route] { self->deadline = from_now(route.timeout); });
  auto body = co_await reading;
  if (const auto most = route.body_limit(); body && most)
    body = limit_body(std::move(*body), *most);
  if (!body) co_return net::failure_reply(body.error(), *call, input);
  if (guards.needs_body || guards.needs_recall || route.checks_body()) {
    auto rejection = co_await check_body(*body, route, guards);
    if (rejection) co_return std::move(*rejection);
  }

  mounted.meters.count_received();
  call->deadline = from_now(route.timeout);
  call->send_informational = [this](unsigned status, const header_block& headers) {
    stream_.send_informational(status, headers);
  };
  if (mounted.refusals) offer_preview(route, *call, guards.response_headers);
  delivery job{call};
  job.messages.emplace_back(std::move(*body), metadata{call});
  if (call->recorder) call->recorder->note_received(std::array{&std::as_const(job.messages[0])});
  auto sent = deliveries_.send(mounted.entry, std::move(job));
  waiting_ = {call.get(), sent.number, route.timeout, guards.remember != nullptr};
  deadline_.set(std::min(call->deadline.load(), call->request->deadline));

  auto ended = co_await sent.ended;

  deadline_.cancel();
  waiting_.reset();
  call->send_informational = nullptr;
  if (call->recorder && ended.failed_outright()) call->recorder->note_failure(*ended.failure);
  if (const auto status = std::exchange(cancelled_with_, std::nullopt)) {
    co_return net::failure_reply(*status, *ended.failure, *call, input);
  }
  // A request that never arrived whole has not succeeded, whatever the pipeline reports.
  if (const auto& cause = stream_.body_failure()) ended = outcome::failed(*cause);
  guards.unreachable = ended.failure && ended.failure->outage;
  if (call->has_state()) {
    const bool errored = ended.answer && unhandled_error(ended.answer->messages) != nullptr;
    co_await call->state().completion.run(!ended.failure && !errored, input.loop);
  }
  const bool observed = ended.answer && call->has_state();
  auto replying = net::make_reply(std::move(ended), route, *call, input);
  auto reply = co_await replying;
  if (observed) call->state().observers.notify(reply);
  co_return reply;
}

/// Lets a route's archive know of a response that did not come through its tap.
void request_handler::tell_archive(const mounted_route& mounted, exchange& call,
                                   const http_response& response, bool cancelled) const {
  // A cancelled request is still in the pipeline, and may yet reach the tap.
  if (cancelled && hung_up_) {
    call.preview_response = nullptr;
  } else if (cancelled) {
    offer_preview(call, response);
  } else if (!call.tapped && response.status >= 300) {
    archive_refusal(mounted, call, response);
  }
}

future<result<void>> request_handler::respond(http_response&& response) {
  return hung_up_ ? ready_future<result<void>>({}) : stream_.respond(std::move(response));
}

future<result<void>> request_handler::respond_to_grpc(http_response response,
                                                      std::optional<grpc::code>& status) {
  net::translate_for_grpc(response);
  const auto trailers = response.body ? response.body->trailers : nullptr;
  const bool speaks_grpc = response.status == 200;
  status =
      speaks_grpc ? grpc::status_in(response.headers, nullptr) : grpc::code_for(response.status);
  auto responding = respond(std::move(response));
  auto sent = co_await responding;
  if (!status) status = grpc::status_in({}, trailers.get());
  if (!sent) status = grpc::code::unavailable;
  if (hung_up_ || (!status && stream_.caller_left())) status = grpc::code::cancelled;
  if (!status) status = grpc::code::unknown;
  co_return sent;
}

void request_handler::record(request_meters& meters, const exchange& call, unsigned status,
                             std::optional<grpc::code> grpc_status, instant start) const {
  meters.count_answered(
      {call, hung_up_ ? hung_up_status : status, grpc_status, clock::now() - start, stream_});
}

void request_handler::on_hang_up() {
  hung_up_ = true;
  if (waiting_ && !waiting_->outlives_caller) cancel(hung_up_status, timed_out());
}

void request_handler::abort() { cancel(503, {fault::unavailable, "shutdown_timeout passed"}); }

void request_handler::check_deadline() {
  auto& call = *waiting_->call;
  const auto now = clock::now();
  // This leaves the exchange's deadline alone, so that a caller's haste is blamed on no upstream.
  const auto callers_own = call.request->deadline;
  if (now >= callers_own) return cancel(504, {fault::timeout, "the caller's grpc-timeout passed"});
  // A gRPC caller may pause between its messages for as long as a stream may be silent.
  if (call.relays_grpc_stream && stream_.waiting_for_caller()) {
    call.deadline = std::max(call.deadline.load(), later(now, waiting_->timeout));
  }
  // A streamed upload may have moved the deadline since the timer was set.
  if (const auto due = call.deadline.load(); now < due)
    return deadline_.set(std::min(due, callers_own));
  cancel(stream_.waiting_for_caller() ? 408 : 504, timed_out());
}

/// Tells the pipeline that nobody waits any more, and resumes `run_pipeline` with a failure.
void request_handler::cancel(unsigned status, error cause) {
  if (!waiting_) return;
  const auto [call, number, timeout, outlives_caller] = *waiting_;
  cancelled_with_ = status;
  cancelled_ = true;
  call->caller_gone.fire();
  deliveries_.cancel(number, std::move(cause));
}

}  // namespace eddy::actors
