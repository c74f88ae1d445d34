#include "plugins/lib/redis/dialer.hpp"

#include <fmt/core.h>

#include "core/base/number_text.hpp"

namespace eddy::redis {
namespace {

/// Redis's own text is safe here: it quotes a password only for a command that it does not know.
tl::unexpected<error> failed_at(const net::host_port& address, const error& cause) {
  const bool quotes = cause.sensitive.find("unknown command") != std::string::npos;
  return fail(fault::unavailable,
              fmt::format("cannot use Redis at {}:{}: {}", address.host, address.port,
                          quotes ? cause.summary : cause.reason()));
}

command auth_as(const login& account) {
  if (account.user.empty()) return {"AUTH", account.password};
  return {"AUTH", account.user, account.password};
}

}  // namespace

future<dialer::opened> dialer::connect(net::host_port address) {
  const net::origin server{.secure = to_->tls.has_value(), .address = std::move(address)};
  auto connecting = sockets_.connect(server, false, from_now(to_->timeout));
  auto socket = co_await connecting;
  if (!socket) co_return failed_at(server.address, socket.error());
  co_return connection::over(std::move(*socket), to_->timeout);
}

future<dialer::opened> dialer::log_in(net::host_port address) {
  auto connecting = connect(address);
  auto made = co_await connecting;
  if (!made) co_return made;

  auto& server = **made;
  const auto& servers = to_->servers;
  std::vector<future<reply>> steps;
  if (!servers.account.password.empty()) steps.push_back(server.send(auth_as(servers.account)));
  if (servers.database != 0) {
    steps.push_back(server.send({"SELECT", std::to_string(servers.database)}));
  }
  // This finds a server that is frozen or still loading, and one that is no longer the master.
  auto checking = server.send({to_->master.empty() ? "PING" : "ROLE"});

  for (auto& step : steps) {
    const auto done = co_await step;
    if (!done) co_return failed_at(address, done.error());
  }
  const auto checked = co_await checking;
  // An ACL user need not be allowed the check.
  if (!checked && error_code(checked.error()) != "NOPERM") {
    co_return failed_at(address, checked.error());
  }
  if (checked && !checked->items().empty() && checked->items().front().text() != "master") {
    co_return failed_at(address, {fault::unavailable, "it is not the master"});
  }
  co_return made;
}

future<result<net::host_port>> dialer::ask_sentinel(net::host_port address) {
  auto connecting = connect(address);
  const auto sentinel = co_await connecting;
  if (!sentinel) co_return fail(sentinel.error());

  const command question{"SENTINEL", "get-master-addr-by-name", to_->master};
  auto asking = (*sentinel)->send(question);
  auto named = co_await asking;
  // The password may be the master's, so a Sentinel gets it only if it asks for one.
  if (!named && error_code(named.error()) == "NOAUTH" && !to_->sentinel_account.password.empty()) {
    asking = (*sentinel)->send(auth_as(to_->sentinel_account));
    named = co_await asking;
    if (named) {
      asking = (*sentinel)->send(question);
      named = co_await asking;
    }
  }
  if (!named) co_return failed_at(address, named.error());
  const auto parts = named->items();
  const auto port = number_from<std::uint16_t>(parts.size() == 2 ? parts[1].text() : "");
  if (!port) {
    co_return failed_at(address, {fault::unavailable, "it knows no master named " + to_->master});
  }
  co_return net::host_port{std::string{parts[0].text()}, *port};
}

future<dialer::opened> dialer::dial() {
  const auto& addresses = to_->servers.addresses;
  if (to_->master.empty()) {
    auto logging_in = log_in(addresses.front());
    co_return co_await logging_in;
  }
  opened made;
  for (std::size_t asked = 0; asked < addresses.size(); ++asked) {
    auto asking = ask_sentinel(addresses[sentinel_]);
    const auto master = co_await asking;
    if (master) {
      auto logging_in = log_in(*master);
      made = co_await logging_in;
      if (made) break;
    } else {
      made = fail(master.error());
    }
    sentinel_ = (sentinel_ + 1) % addresses.size();
  }
  co_return made;
}

}  // namespace eddy::redis
