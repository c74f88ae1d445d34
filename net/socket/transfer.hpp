#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include <sys/types.h>

namespace eddy::net {

/// The result of one non-blocking read or write.
struct transfer {
  enum class state : std::uint8_t { moved, needs_read, needs_write, closed, failed };

  state result = state::failed;
  std::size_t bytes = 0;
};

/// Copies as much of the pieces as fits, so that one write can take them.
inline std::string_view join_into(std::span<char> room, std::span<const std::string_view> pieces) {
  std::size_t used = 0;
  for (const auto piece : pieces) used += piece.copy(room.data() + used, room.size() - used);
  return {room.data(), used};
}

inline bool would_block() { return errno == EAGAIN || errno == EINTR; }

/// Interprets the return value of a system call that reads.
inline transfer received(ssize_t count) {
  if (count > 0) return {transfer::state::moved, static_cast<std::size_t>(count)};
  if (count == 0) return {transfer::state::closed};
  return {would_block() ? transfer::state::needs_read : transfer::state::failed};
}

/// Interprets the return value of a system call that writes.
inline transfer sent(ssize_t count) {
  if (count >= 0) return {transfer::state::moved, static_cast<std::size_t>(count)};
  return {would_block() ? transfer::state::needs_write : transfer::state::failed};
}

}  // namespace eddy::net
