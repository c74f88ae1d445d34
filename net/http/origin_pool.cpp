#include "net/http/origin_pool.hpp"

#include <algorithm>
#include <utility>

#include "core/base/recycled.hpp"
#include "net/http2/upstream_stream.hpp"

namespace eddy::net {
namespace {

constexpr std::ptrdiff_t max_idle = 8192;

/// How often one call is sent again because a server refused its stream.
constexpr unsigned max_refusals = 5;

tl::unexpected<call_failure> connect_failure(error cause) {
  using enum call_failure::stage;
  // Running out of file descriptors is not the server's fault.
  const auto when = cause.kind == fault::unavailable ? own_side : connecting;
  return tl::unexpected{call_failure{std::move(cause), when}};
}

}  // namespace

origin_pool::origin_pool(http_pool& owner, const origin& server)
    : owner_{&owner},
      policy_{owner.policy_},
      connector_{owner.connector_},
      name_{server.address},
      h2c_{server.h2c},
      offers_http2_{owner.offers_http2_},
      multiplexes_{h2c_} {}

future<call_result> origin_pool::call(const origin& server,
                                      std::shared_ptr<const upstream_request> request,
                                      call_options&& options) {
  if (multiplexes_ && !request->upgrade) {
    return call_shared(server, std::move(request), std::move(options));
  }
  if (h2c_) {
    return ready_future<call_result>(
        call_failed(fault::refused, "a WebSocket needs an http:// upstream, not h2c://",
                    call_failure::stage::own_side));
  }
  auto connection = options.fresh_connection ? nullptr : take();
  if (!connection) return connect_and_call(server, std::move(request), std::move(options));
  return call_on(std::move(connection), server, std::move(request), std::move(options), *policy_,
                 shared_from_this());
}

future<call_result> origin_pool::connect_and_call(const origin& server,
                                                  std::shared_ptr<const upstream_request> request,
                                                  call_options options) {
  const auto self = shared_from_this();
  auto opened =
      co_await open(server, !request->upgrade, std::min(options.connect_by, options.deadline()));
  if (!opened) co_return connect_failure(std::move(opened.error()));

  const auto cancelled = cancellation_of(options);
  const bool shared = speaks_http2(**opened);
  if (cancelled || shared) keep(std::move(*opened), duration::max());
  if (cancelled) co_return tl::unexpected{*cancelled};
  options.fresh_connection = !shared;
  auto pending = shared ? call_shared(server, std::move(request), std::move(options))
                        : call_on(std::move(*opened), server, std::move(request),
                                  std::move(options), *policy_, self);
  co_return co_await pending;
}

future<call_result> origin_pool::call_shared(const origin& server,
                                             std::shared_ptr<const upstream_request> request,
                                             call_options options) {
  const auto self = shared_from_this();
  const auto attempt =
      make_recycled<http2::upstream_stream>(connector_->loop(), policy_, options.user, request);
  for (unsigned refusals = 0;; ++refusals) {
    auto connection = options.fresh_connection ? nullptr : shared_.pick();
    if (!connection) {
      auto opened =
          co_await connect_shared(server, std::min(options.connect_by, options.deadline()));
      // What a refused attempt has read of a stream cannot be sent elsewhere.
      const auto& body = request->body->stream;
      if (body && !body->untouched() && (!opened || !*opened)) {
        co_return call_failed(fault::delivery, "the server refused the stream, and then left");
      }
      if (!opened) co_return connect_failure(std::move(opened.error()));
      connection = std::move(*opened);
    }
    if (auto cancelled = cancellation_of(options)) co_return tl::unexpected{*cancelled};
    auto pending = connection ? attempt->call(*connection, server, options)
                              : call(server, request, call_options{options});
    auto ended = co_await pending;
    if (ended || !connection || refusals == max_refusals || !attempt->rewind_if_refused()) {
      co_return ended;
    }
  }
}

auto origin_pool::connect_shared(const origin& server, instant deadline) -> future<shared_result> {
  while (awaiting_connection_) {
    const auto opened = co_await awaiting_connection_->emplace_back().get_future();
    // The other call may have had less time than this one.
    if (!opened && (opened.error().kind != fault::timeout || clock::now() >= deadline)) {
      co_return fail(opened.error());
    }
    if (auto connection = shared_.pick(); connection || !multiplexes_) co_return connection;
  }

  awaiting_connection_.emplace();
  auto opened = co_await open(server, true, deadline);
  shared_result made = opened.map([this](auto& connection) {
    if (speaks_http2(*connection)) return add_shared(std::move(connection));
    keep(std::move(connection), duration::max());
    return std::shared_ptr<http2::client_session>{};
  });
  // Later, so that this call takes its place on the connection first.
  connector_->loop().post([waiters = *std::exchange(awaiting_connection_, std::nullopt),
                           outcome = made.map([](const auto& /*connection*/) {})] {
    for (const auto& one : waiters) one.set(outcome);
  });
  co_return made;
}

future<result<std::shared_ptr<stream>>> origin_pool::open(const origin& server, bool any_version,
                                                          instant deadline) {
  const auto self = shared_from_this();
  auto pending = connector_->connect(server, any_version && offers_http2_, deadline);
  auto opened = co_await pending;
  if (!opened) {
    opened.error().summary.insert(0, "cannot connect: ");
    co_return opened;
  }
  name_gone_ = false;
  if (any_version) multiplexes_ = speaks_http2(**opened);
  if (owner_ != nullptr && owner_->on_opened) owner_->on_opened();
  co_return opened;
}

bool origin_pool::speaks_http2(const stream& connection) const {
  return h2c_ || (connection.tls() != nullptr && connection.tls()->chose_http2());
}

std::shared_ptr<http2::client_session> origin_pool::add_shared(std::shared_ptr<stream> connection) {
  if (owner_ != nullptr) owner_->sweep_by(from_now(owner_->idle_timeout_));
  return shared_.add(std::move(connection), policy_->limits);
}

std::shared_ptr<stream> origin_pool::take() {
  while (!idle_.empty()) {
    auto connection = std::move(idle_.back().connection);
    const auto expires = idle_.back().expires;
    idle_.pop_back();
    count_idle(-1);
    connection->on_unexpected_input = nullptr;
    if (connection->silent() && clock::now() < expires) return connection;
    connection->close();
  }
  return nullptr;
}

void origin_pool::keep(std::shared_ptr<stream> connection, duration server_timeout) {
  if (multiplexes_ && speaks_http2(*connection)) {
    // The calls that start before an origin's version is known each open a connection.
    if (shared_.pick()) return connection->close();
    add_shared(std::move(connection));
    return;
  }
  if (owner_ == nullptr || owner_->idle_count_ >= max_idle || name_gone_) return;
  // An idle connection is unusable once it receives anything: stray bytes, or its end.
  connection->on_unexpected_input = [this] { close_unusable(instant::min()); };
  connection->release_consumed();

  // Expire early. The server's idle timer started before its response arrived, and the next
  // request needs time to reach it.
  const auto margin = std::min<duration>(server_timeout / 4, std::chrono::seconds{1});
  const auto expires = from_now(std::min(owner_->idle_timeout_, server_timeout - margin));
  idle_.push_back({std::move(connection), expires});
  owner_->sweep_by(expires);
  count_idle(1);
}

instant origin_pool::sweep(instant now) {
  name_gone_ = connector_->names().is_gone(name_);
  close_unusable(name_gone_ ? never : now);
  if (name_gone_) shared_.retire_all();
  auto due = shared_.close_idle(now, owner_->idle_timeout_);
  for (const auto& one : idle_) due = std::min(due, one.expires);
  return due;
}

void origin_pool::close_unusable(instant expired_by) {
  const auto closed = std::erase_if(idle_, [expired_by](const entry& one) {
    if (one.expires > expired_by && one.connection->silent()) return false;
    one.connection->close();
    return true;
  });
  count_idle(-static_cast<std::ptrdiff_t>(closed));
}

void origin_pool::count_idle(std::ptrdiff_t change) const {
  if (owner_ != nullptr) owner_->count_idle(change);
}

void origin_pool::detach() {
  close_unusable(never);
  shared_.retire_all();
  owner_ = nullptr;
}

}  // namespace eddy::net
