#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace eddy::net {

/// Bytes received and not yet parsed. It holds memory only while it holds bytes.
class read_buffer {
 public:
  static constexpr std::size_t default_capacity = std::size_t{64} << 10U;

  std::string_view unread() const { return {storage_.get() + begin_, end_ - begin_}; }
  void consume(std::size_t bytes) { begin_ += bytes; }

  /// Where more can go without moving what is here, consumed bytes included. It may be empty.
  std::span<char> room();
  void commit(std::size_t bytes) { end_ += bytes; }
  bool full() const { return storage_ && end_ == capacity_; }

  /// Makes room. Views of this buffer end here.
  void compact();

  /// Gives up the room that is not in use, until `compact`. Views of this buffer end here.
  void shrink();
  bool shrunk() const { return storage_ && capacity_ < default_capacity; }

  /// Moves the unread bytes to new memory, and returns the old so that views of it can last.
  std::unique_ptr<char[]> detach();

 private:
  std::unique_ptr<char[]> relocate(std::size_t capacity);

  std::unique_ptr<char[]> storage_;
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace eddy::net
