#include "net/connector.hpp"

#include <list>

#include <netinet/in.h>
#include <netinet/tcp.h>

namespace eddy::net {
namespace {

using namespace std::chrono_literals;

future<result<std::shared_ptr<stream>>> open_socket(scheduler& loop, socket_address peer,
                                                    instant deadline) {
  file_descriptor socket{
      ::socket(peer.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket) co_return fail(fault::unavailable, describe_errno());
  const int on = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (::connect(socket.get(), peer.get(), peer.size) != 0 && errno != EINPROGRESS) {
    co_return fail(fault::delivery, describe_errno());
  }
  auto connection = std::make_shared<stream>(loop, std::move(socket));
  const auto connected = co_await connection->finish_connecting(deadline);
  if (!connected) co_return fail(connected.error());
  co_return connection;
}

}  // namespace

struct connector::name_entry {
  std::optional<addresses> known;
  instant stale_at;
  bool refreshing = false;
  std::list<promise<void>*> waiting;
};

detached connector::refresh(scheduler& loop, std::shared_ptr<name_entry> entry, host_port name) {
  entry->refreshing = true;
  auto found = co_await elsewhere{loop, &loop.waiters(), [&] { return look_up(name); }};
  entry->refreshing = false;
  entry->stale_at = from_now(found ? 10s : 1s);
  // When only the name server is down, the last addresses still work.
  if (found || !entry->known || !*entry->known) entry->known = std::move(found);
  while (!entry->waiting.empty()) entry->waiting.front()->set();
}

future<connector::addresses> connector::resolve(const origin& name, instant deadline) {
  if (auto literal = look_up(name.address, true)) co_return literal;

  constexpr std::size_t max_names = 1024;
  if (names_.size() >= max_names) names_.clear();
  auto& slot = names_[name.authority];
  if (!slot) slot = std::make_shared<name_entry>();
  const auto entry = slot;
  if (!entry->refreshing && clock::now() >= entry->stale_at) refresh(*loop_, entry, name.address);

  if (entry->refreshing && !(entry->known && *entry->known)) {
    promise<void> answered;
    timer limit{*loop_, [&] { answered.set(); }};
    limit.set(deadline);
    const auto place = entry->waiting.insert(entry->waiting.end(), &answered);
    co_await answered.get_future();
    entry->waiting.erase(place);
  }
  if (!entry->known) co_return fail(fault::timeout, "the host was not looked up in time");
  co_return *entry->known;
}

future<result<std::shared_ptr<stream>>> connector::connect(origin to, instant deadline) {
  const auto candidates = co_await resolve(to, deadline);
  if (!candidates) co_return fail(candidates.error());

  result<std::shared_ptr<stream>> opened;
  auto untried = std::ssize(*candidates);
  for (const auto& peer : *candidates) {
    // An address that swallows packets must leave time for the rest.
    const auto share = from_now((deadline - clock::now()) / untried--);
    opened = co_await open_socket(*loop_, peer, share);
    if (opened) break;
  }
  if (!opened || !to.secure) co_return opened;

  const auto secured = co_await (*opened)->start_tls(tls_.value(), &to.address.host, deadline);
  if (!secured) co_return fail(secured.error());
  co_return opened;
}

}  // namespace eddy::net
