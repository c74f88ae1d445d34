#pragma once

#include <cstddef>
#include <span>

#include "core/base/file_descriptor.hpp"
#include "net/socket/transfer.hpp"

namespace eddy::net {

/// The pipe through which `splice` moves bytes between sockets without copying. It is empty between
/// uses, so one serves a whole shard.
class kernel_pipe {
 public:
  kernel_pipe();

  transfer splice_from(int socket, std::size_t most);
  /// Sends as much as the socket takes now. Returns the number of bytes. The socket holds back a
  /// last segment that is not full, until more is written or `push_pending` is called.
  std::size_t splice_to(int socket);
  /// Reads the remaining bytes into `room`, where they must fit. Returns their number.
  std::size_t read_into(std::span<char> room);

 private:
  file_descriptor write_end_;
  file_descriptor read_end_;
  std::size_t held_ = 0;
};

}  // namespace eddy::net
