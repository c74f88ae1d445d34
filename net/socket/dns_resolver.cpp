#include "net/socket/dns_resolver.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>

#include <ares.h>
#include <fcntl.h>
#include <fmt/format.h>

#include "net/loop/event_loop.hpp"

namespace eddy::net {
namespace {

/// c-ares doubles the timeout for each try, so a silent server is given up after 7 s.
constexpr int first_dns_timeout_ms = 1000;
constexpr int dns_tries = 3;

/// One lookup. It has its own channel, so it sees the current resolv.conf and uses a new port.
class dns_lookup {
 public:
  dns_lookup(scheduler& loop, const std::string& servers, const host_port& name,
             std::function<void(lookup_result)> done)
      : poller_{&event_loop::of(loop).sockets()},
        done_{std::move(done)},
        timer_{loop, [this] { on_timer(); }} {
    if (const int status = open_channel(servers); status != ARES_SUCCESS) {
      finish(status, nullptr);
    } else {
      const ares_addrinfo_hints hints{
          .ai_flags = ARES_AI_NUMERICSERV, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
      const auto on_answer = [](void* self, int code, int /*timeouts*/, ares_addrinfo* answer) {
        static_cast<dns_lookup*>(self)->finish(code, answer);
      };
      ares_getaddrinfo(channel_, name.host.c_str(), std::to_string(name.port).c_str(), &hints,
                       on_answer, this);
    }
    await_events();
  }

  dns_lookup(const dns_lookup&) = delete;
  dns_lookup& operator=(const dns_lookup&) = delete;
  ~dns_lookup() {
    if (channel_ != nullptr) ares_destroy(channel_);
  }

 private:
  struct dns_socket {
    /// A duplicate, because c-ares closes its own descriptor.
    std::optional<watched_descriptor> watched;
    bool wants_to_write = false;
  };

  int open_channel(const std::string& servers) {
    static const int initialized = ares_library_init(ARES_LIB_INIT_ALL);
    if (initialized != ARES_SUCCESS) return initialized;
    ares_options options{};
    options.timeout = first_dns_timeout_ms;
    options.tries = dns_tries;
    options.sock_state_cb = [](void* self, ares_socket_t socket, int readable, int writable) {
      static_cast<dns_lookup*>(self)->on_socket_state(socket, readable != 0, writable != 0);
    };
    options.sock_state_cb_data = this;
    const int status = ares_init_options(
        &channel_, &options, ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB);
    if (status != ARES_SUCCESS || servers.empty()) return status;
    return ares_set_servers_ports_csv(channel_, servers.c_str());
  }

  void on_socket_state(ares_socket_t socket, bool readable, bool writable) {
    if (!readable && !writable) {
      // The socket's own callback may be running, so its entry must live on.
      if (auto closed = sockets_.extract(socket)) {
        closed.mapped().watched->close();
        closed_.push_back(std::move(closed));
      }
      return;
    }
    auto& entry = sockets_[socket];
    entry.wants_to_write = writable;
    if (entry.watched) return;
    entry.watched.emplace(*poller_, file_descriptor{::fcntl(socket, F_DUPFD_CLOEXEC, 0)},
                          [this, socket](readiness what) {
                            const bool writes = what == readiness::writable;
                            process(writes ? ARES_SOCKET_BAD : socket,
                                    writes ? socket : ARES_SOCKET_BAD);
                          });
  }

  void process(ares_socket_t readable, ares_socket_t writable) {
    ares_process_fd(channel_, readable, writable);
    await_events();
  }

  /// The timer also delivers the result, so that `done_` never runs inside c-ares.
  void await_events() {
    if (found_) return timer_.set(clock::now());
    for (auto& [socket, entry] : sockets_) {
      entry.watched->await(readiness::readable);
      if (entry.wants_to_write) entry.watched->await(readiness::writable);
    }
    timeval longest{.tv_sec = 1, .tv_usec = 0};
    timeval storage{};
    const auto* wait = ares_timeout(channel_, &longest, &storage);
    timer_.set(
        from_now(std::chrono::seconds{wait->tv_sec} + std::chrono::microseconds{wait->tv_usec}));
  }

  void on_timer() {
    if (!found_) return process(ARES_SOCKET_BAD, ARES_SOCKET_BAD);
    const auto done = std::move(done_);
    done(std::move(*found_));
  }

  void finish(int status, ares_addrinfo* answer) {
    const std::unique_ptr<ares_addrinfo, decltype(&ares_freeaddrinfo)> owner{answer,
                                                                             ares_freeaddrinfo};
    std::vector<socket_address> addresses;
    for (const auto* node = owner ? owner->nodes : nullptr; node != nullptr; node = node->ai_next) {
      socket_address address;
      address.size = node->ai_addrlen;
      std::memcpy(&address.storage, node->ai_addr, node->ai_addrlen);
      if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
    }
    if (!addresses.empty()) {
      found_.emplace(std::move(addresses));
      return;
    }
    if (status == ARES_SUCCESS) status = ARES_ENODATA;
    const bool gone = status == ARES_ENOTFOUND || status == ARES_ENODATA;
    found_.emplace(fail(gone ? fault::refused : fault::delivery,
                        fmt::format("cannot look up the host: {}", ares_strerror(status))));
  }

  using socket_map = std::map<ares_socket_t, dns_socket>;

  poller* poller_;
  std::function<void(lookup_result)> done_;
  timer timer_;
  ares_channel channel_ = nullptr;
  socket_map sockets_;
  std::vector<socket_map::node_type> closed_;
  std::optional<lookup_result> found_;
};

}  // namespace

resolver dns_resolver(scheduler& loop, const std::vector<std::string>& servers) {
  return [&loop, list = fmt::to_string(fmt::join(servers, ","))](
             const host_port& name, std::function<void(lookup_result)> done) {
    return std::make_shared<dns_lookup>(loop, list, name, std::move(done));
  };
}

}  // namespace eddy::net
