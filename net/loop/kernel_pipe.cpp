#include "net/loop/kernel_pipe.hpp"

#include <array>
#include <tuple>

#include <fcntl.h>

#include "net/loop/poller.hpp"

namespace eddy::net {

kernel_pipe::kernel_pipe() {
  std::array<int, 2> ends{-1, -1};
  std::ignore = ::pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC);
  outlet_ = opened(ends[0], "pipe2");
  inlet_ = file_descriptor{ends[1]};
}

transfer kernel_pipe::fill_from(int socket, std::size_t most) {
  const auto moved = received(::splice(socket, nullptr, inlet_.get(), nullptr, most, 0));
  held_ = moved.bytes;
  return moved;
}

std::size_t kernel_pipe::pour_into(int socket) {
  const auto moved = sent(::splice(outlet_.get(), nullptr, socket, nullptr, held_, 0)).bytes;
  held_ -= moved;
  return moved;
}

std::size_t kernel_pipe::empty_into(std::span<char> room) {
  const auto rest = std::exchange(held_, 0);
  if (rest == 0 || ::read(outlet_.get(), room.data(), room.size()) == static_cast<ssize_t>(rest)) {
    return rest;
  }
  // What stayed in it would go to the next user's peer.
  *this = {};
  throw std::system_error{errno, std::system_category(), "a pipe could not be emptied"};
}

}  // namespace eddy::net
