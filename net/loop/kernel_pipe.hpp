#pragma once

#include <cstddef>
#include <span>

#include "core/base/file_descriptor.hpp"
#include "net/socket/transfer.hpp"

namespace eddy::net {

/// Moves bytes from one socket to another without copying them. It is empty between uses, so one
/// serves a whole shard.
class kernel_pipe {
 public:
  kernel_pipe();

  transfer fill_from(int socket, std::size_t most);
  /// Sends what the socket takes now, and says how much that was.
  std::size_t pour_into(int socket);
  /// Takes out the rest, which must fit, and says how much that was.
  std::size_t empty_into(std::span<char> room);

 private:
  file_descriptor inlet_;
  file_descriptor outlet_;
  std::size_t held_ = 0;
};

}  // namespace eddy::net
