#include "net/loop/kernel_pipe.hpp"

#include <array>
#include <tuple>

#include <fcntl.h>

#include "net/loop/poller.hpp"

namespace eddy::net {

kernel_pipe::kernel_pipe() {
  std::array<int, 2> ends{-1, -1};
  std::ignore = ::pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC);
  read_end_ = opened(ends[0], "pipe2");
  write_end_ = file_descriptor{ends[1]};
}

transfer kernel_pipe::splice_from(int socket, std::size_t most) {
  const auto moved = received(::splice(socket, nullptr, write_end_.get(), nullptr, most, 0));
  held_ = moved.bytes;
  return moved;
}

std::size_t kernel_pipe::splice_to(int socket) {
  const auto moved =
      sent(::splice(read_end_.get(), nullptr, socket, nullptr, held_, SPLICE_F_MORE)).bytes;
  held_ -= moved;
  return moved;
}

std::size_t kernel_pipe::read_into(std::span<char> room) {
  const auto rest = std::exchange(held_, 0);
  if (rest == 0 ||
      ::read(read_end_.get(), room.data(), room.size()) == static_cast<ssize_t>(rest)) {
    return rest;
  }
  // Replace the pipe. Bytes left in it would go to another connection's peer.
  *this = {};
  throw std::system_error{errno, std::system_category(), "a pipe could not be emptied"};
}

}  // namespace eddy::net
