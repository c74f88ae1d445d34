#pragma once

#include <cerrno>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

/// TCP on 127.0.0.1. It shares no code with eddy, so that tuning eddy cannot move the yardstick.
namespace loopback {

inline int checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

class descriptor {
 public:
  explicit descriptor(int number) : number_(number) {}
  descriptor(descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int get() const { return number_; }

 private:
  int number_;
};

inline sockaddr_in address(int port) {
  return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
}

inline void enable(const descriptor& socket, int level, int option) {
  const int on = 1;
  checked(::setsockopt(socket.get(), level, option, &on, sizeof on), "setsockopt");
}

/// Accepted sockets inherit TCP_NODELAY.
inline descriptor listen(int port) {
  descriptor socket{checked(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket")};
  enable(socket, SOL_SOCKET, SO_REUSEADDR);
  enable(socket, IPPROTO_TCP, TCP_NODELAY);
  const auto local = address(port);
  checked(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&local), sizeof local), "bind");
  checked(::listen(socket.get(), SOMAXCONN), "listen");
  return socket;
}

/// Blocks, but on loopback only while the listener's backlog is full.
inline descriptor connect(int port) {
  descriptor socket{checked(::socket(AF_INET, SOCK_STREAM, 0), "socket")};
  enable(socket, IPPROTO_TCP, TCP_NODELAY);
  const auto remote = address(port);
  checked(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&remote), sizeof remote),
          "connect");
  return socket;
}

/// Returns what has arrived, which may be empty, or nothing once the connection has ended.
inline std::optional<std::string_view> receive(const descriptor& socket, std::span<char> space) {
  const auto size = ::recv(socket.get(), space.data(), space.size(), MSG_DONTWAIT);
  if (size > 0) return std::string_view(space.data(), size);
  if (size < 0 && errno == EAGAIN) return std::string_view{};
  return std::nullopt;
}

/// Returns what did not fit, or nothing once the connection has ended.
inline std::optional<std::string_view> send(const descriptor& socket, std::string_view bytes) {
  const auto size = ::send(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (size >= 0) return bytes.substr(size);
  if (errno == EAGAIN) return bytes;
  return std::nullopt;
}

/// Level-triggered epoll, so that a short read needs no second call to learn that it was the last.
class poller {
 public:
  void add(const descriptor& socket, void* owner) {
    control(EPOLL_CTL_ADD, socket, EPOLLIN, owner);
  }

  void change(const descriptor& socket, std::uint32_t events, void* owner) {
    control(EPOLL_CTL_MOD, socket, events, owner);
  }

  std::span<const epoll_event> wait(const timespec* timeout = nullptr) {
    const int count = ::epoll_pwait2(epoll_.get(), ready_, batch_size, timeout, nullptr);
    if (count < 0 && errno == EINTR) return {};
    return std::span(ready_).first(checked(count, "epoll_pwait2"));
  }

 private:
  static constexpr int batch_size = 512;

  void control(int operation, const descriptor& socket, std::uint32_t events, void* owner) {
    epoll_event event{events, {owner}};
    checked(::epoll_ctl(epoll_.get(), operation, socket.get(), &event), "epoll_ctl");
  }

  descriptor epoll_{checked(::epoll_create1(0), "epoll_create1")};
  epoll_event ready_[batch_size]{};
};

}  // namespace loopback
