#include "net/http/caller_connection.hpp"

#include <algorithm>

#include "net/http/client_address.hpp"

namespace eddy::net {

void caller_socket::identify_client(http_request& request, std::span<const address_range> trusted) {
  if (!is_within(remote_ip, trusted)) return;
  request.proxy_ip = remote_ip;
  request.remote_ip = forwarded_client(request.headers, remote_ip, trusted);
  slot.set_client(client_id(request.remote_ip));
}

bool caller_socket::in_the_way(memory_account account, bool holds_memory) const {
  return slot.spare() || (holds_memory && account.crowds_others()) ||
         (slot.room_is_short() && !slot.standing().both());
}

future<void> caller_socket::close(bool more_coming) const {
  using namespace std::chrono_literals;
  if (more_coming || tls) link->finish_sending();

  // Lingering close: closing with unread input sends a reset, which can destroy the response on its
  // way. It is brief if others need the connection's slot.
  const auto latest = from_now(slot.room_is_short() ? 200ms : 10s);
  for (auto status = io::ok; more_coming && status == io::ok;) {
    link->consume(link->unread().size());
    status = co_await link->fill(std::min(latest, from_now(2s)));
    if (clock::now() >= latest) break;
  }
  link->close();
}

}  // namespace eddy::net
