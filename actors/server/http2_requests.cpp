#include "actors/server/http2_requests.hpp"

#include <utility>

#include "core/telemetry/log.hpp"

namespace eddy::actors {

http2_requests::http2_requests(scheduler& loop, correlator& deliveries, shard_listener& listener,
                               net::caller_socket caller)
    : loop_{loop}, deliveries_{deliveries}, listener_{listener} {
  net::http2::server_session::owner& self = *this;
  session_ = std::make_shared<net::http2::server_session>(std::move(caller), self);
}

future<void> http2_requests::serve() {
  auto running = session_->run();
  co_await running;
  if (const auto& why = session_->failure(); !why.empty()) {
    log::write(log::level::debug, "an HTTP/2 connection ended",
               {{"error", why}, {"peer", session_->socket().remote_ip}});
  }
  if (!requests_.empty()) co_await all_handled_.emplace().get_future();
}

// A reset frees a stream but not the work behind it, so the stream limit alone bounds nothing.
bool http2_requests::is_saturated() {
  const auto limit = 2 * session_->bounds().max_streams;
  if (requests_.size() + abandoned_.size() < limit) return false;
  std::erase_if(abandoned_, [](const auto& one) { return one.expired(); });
  return requests_.size() + abandoned_.size() >= limit;
}

void http2_requests::on_request(std::shared_ptr<net::http2::caller_stream> request) {
  if (!is_saturated()) {
    handle(std::move(request));
    return;
  }
  request->reset(net::http2::error_code::refused_stream);
  request->finish();
}

detached http2_requests::handle(std::shared_ptr<net::http2::caller_stream> stream) {
  const auto own = requests_.emplace(requests_.end(), loop_, deliveries_, stream);
  // Keeps the policy alive until the stream has finished, since a reload may replace it.
  const auto routes = listener_.routes;
  auto call = make_recycled<exchange>();
  try {
    const auto malformed = stream->take_request(call->request.emplace());
    stream->on_hang_up = [handler = &own->handler] { handler->on_hang_up(); };
    auto handling = own->handler.serve(*routes, call, malformed, session_->socket());
    co_await handling;
  } catch (const std::exception& thrown) {
    log::write(log::level::error, "request failed", {{"error", thrown.what()}});
  }
  stream->finish();
  if (call->caller_gone.fired()) abandoned_.push_back(call);
  requests_.erase(own);
  if (requests_.empty() && all_handled_) all_handled_->set();
}

void http2_requests::abort() {
  // Ending a request takes it off the list, and no other.
  for (auto next = requests_.begin(); next != requests_.end();) {
    auto& one = *next++;
    const auto stream = one.stream;
    one.handler.abort();
    stream->abort_response();
  }
}

}  // namespace eddy::actors
