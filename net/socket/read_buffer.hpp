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

  /// The free space after the bytes that are here. It may be empty: see `compact`.
  std::span<char> room();
  void commit(std::size_t bytes) { end_ += bytes; }
  bool full() const { return storage_ && end_ == capacity_; }

  /// Makes room. Invalidates views of this buffer.
  void compact();

  /// Frees the unused space, until the next `compact`. Invalidates views of this buffer.
  void shrink();
  bool shrunk() const { return storage_ && capacity_ < default_capacity; }

  /// Moves the unread bytes to new memory. Returns the old memory, so that views of it stay valid.
  std::unique_ptr<char[]> detach();

 private:
  std::unique_ptr<char[]> relocate(std::size_t capacity);

  std::unique_ptr<char[]> storage_;
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace eddy::net
