#include "net/socket/connector.hpp"

#include <algorithm>

#include "net/socket/tcp_options.hpp"

namespace eddy::net {
namespace {

future<result<std::shared_ptr<stream>>> open_socket(scheduler& loop, socket_address peer,
                                                    instant deadline) {
  file_descriptor socket{
      ::socket(peer.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket) co_return fail(fault::unavailable, describe_errno());
  if (!peer.is_unix()) set_tcp_options(socket.get());
  // A Unix socket whose queue is full refuses at once, and no event says when it has room again.
  for (auto delay = std::chrono::milliseconds{1};
       ::connect(socket.get(), peer.get(), peer.size) != 0 && errno != EINPROGRESS;
       delay = std::min(2 * delay, std::chrono::milliseconds{100})) {
    if (errno != EAGAIN || !peer.is_unix()) co_return fail(fault::delivery, describe_errno());
    if (clock::now() >= deadline) co_return fail(fault::timeout, "no connection in time");
    promise<void> due;
    timer retry{loop, [&] { due.set(); }};
    retry.set(std::min(deadline, from_now(delay)));
    co_await due.get_future();
  }
  auto connection = std::make_shared<stream>(loop, std::move(socket));
  const auto connected = co_await connection->finish_connecting(deadline);
  if (!connected) co_return fail(connected.error());
  co_return connection;
}

}  // namespace

future<result<std::shared_ptr<stream>>> connector::connect(origin to, bool offers_http2,
                                                           instant deadline) {
  lookup_result candidates;
  if (const auto path = unix_path(to.peer)) {
    candidates = unix_socket_address(*path).map([](auto one) { return std::vector{one}; });
  } else {
    auto name = to.peer.empty() ? to.address : parse_host_port(to.peer).value();
    auto resolving = names_.resolve(std::move(name), deadline);
    candidates = co_await resolving;
  }
  if (!candidates) co_return fail(candidates.error());

  result<std::shared_ptr<stream>> opened;
  auto untried = std::ssize(*candidates);
  for (const auto& candidate : *candidates) {
    // Each address gets a part of the time, so that one that drops packets leaves time for the
    // rest.
    const auto attempt_deadline = from_now((deadline - clock::now()) / untried--);
    opened = co_await open_socket(*loop_, candidate, attempt_deadline);
    if (opened) break;
  }
  if (!opened || !to.secure) co_return opened;

  if (!tls_) {
    auto made = co_await compute(*loop_, true, [] { return tls_context::client(true, {}, {}); });
    if (!made) co_return fail(std::move(made.error()));
    tls_ = std::move(*made);
  }
  const tls_server_choice server{to.address.host, offers_http2};
  const auto secured = co_await (*opened)->start_tls(tls_.value(), &server, deadline);
  if (!secured) co_return fail(secured.error());
  co_return opened;
}

}  // namespace eddy::net
