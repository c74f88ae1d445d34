// usage: relay PORT UPSTREAM_PORT
//
// Copies bytes between each caller and an upstream connection of its own, and parses nothing. A
// request costs two reads and two writes: the floor for a proxy that uses sockets and epoll.

#include <cstdio>
#include <exception>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "loopback.hpp"

namespace {

struct side {
  loopback::descriptor socket;
  side* other = nullptr;
  /// Bytes that did not fit in `socket`. `other` is not read until they are sent.
  std::string unsent;
  bool ended = false;
};

class relay {
 public:
  relay(int port, int upstream_port)
      : listener_(loopback::listen(port)), upstream_port_(upstream_port) {
    poller_.add(listener_, nullptr);
  }

  [[noreturn]] void run() {
    for (;;) {
      for (const auto& event : poller_.wait()) {
        if (auto* ready = static_cast<side*>(event.data.ptr)) {
          serve(*ready, event.events);
        } else {
          accept();
        }
      }
      // Erase only now, because a later event in the same batch may point at an ended side.
      for (auto* ended : ended_) sides_.erase(ended);
      ended_.clear();
    }
  }

 private:
  void accept() {
    const int accepted = ::accept(listener_.get(), nullptr, nullptr);
    if (accepted < 0 && (errno == EAGAIN || errno == ECONNABORTED)) return;
    auto& caller = adopt(loopback::descriptor{loopback::checked(accepted, "accept")});
    auto& upstream = adopt(loopback::connect(upstream_port_));
    caller.other = &upstream;
    upstream.other = &caller;
  }

  side& adopt(loopback::descriptor socket) {
    auto owned = std::make_unique<side>(side{std::move(socket), nullptr, {}});
    auto& added = *owned;
    poller_.add(added.socket, &added);
    sides_.emplace(&added, std::move(owned));
    return added;
  }

  void serve(side& ready, std::uint32_t events) {
    if (ready.ended) return;
    const bool open = !(events & (EPOLLERR | EPOLLHUP)) && (!(events & EPOLLOUT) || flush(ready)) &&
                      (!(events & EPOLLIN) || forward(ready));
    if (open) return;
    for (auto* each : {&ready, ready.other}) {
      each->ended = true;
      ended_.push_back(each);
    }
  }

  bool forward(side& from) {
    const auto bytes = loopback::receive(from.socket, buffer_);
    if (!bytes) return false;
    const auto rest = loopback::send(from.other->socket, *bytes);
    if (!rest) return false;
    if (!rest->empty()) {
      from.other->unsent = *rest;
      watch_pair(from);
    }
    return true;
  }

  bool flush(side& to) {
    const auto rest = loopback::send(to.socket, to.unsent);
    if (!rest) return false;
    to.unsent.erase(0, to.unsent.size() - rest->size());
    if (to.unsent.empty()) watch_pair(to);
    return true;
  }

  void watch_pair(side& one) {
    for (auto* each : {&one, one.other}) {
      std::uint32_t events = 0;
      if (each->other->unsent.empty()) events |= EPOLLIN;
      if (!each->unsent.empty()) events |= EPOLLOUT;
      poller_.change(each->socket, events, each);
    }
  }

  loopback::poller poller_;
  loopback::descriptor listener_;
  int upstream_port_;
  std::unordered_map<side*, std::unique_ptr<side>> sides_;
  std::vector<side*> ended_;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{256} * 1024);
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::fputs("usage: relay PORT UPSTREAM_PORT\n", stderr);
    return 2;
  }
  relay(std::stoi(argv[1]), std::stoi(argv[2])).run();
} catch (const std::exception& error) {
  std::fprintf(stderr, "relay: %s\n", error.what());
  return 1;
}
