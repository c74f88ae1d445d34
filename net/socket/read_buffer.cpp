#include "net/socket/read_buffer.hpp"

#include <cstring>
#include <utility>
#include <vector>

namespace eddy::net {
namespace {

// Most messages are parsed as soon as they are read, so a few warm buffers serve a whole shard.
constexpr std::size_t max_spares = 32;
thread_local std::vector<std::unique_ptr<char[]>> spare_buffers;

void keep_spare(std::unique_ptr<char[]> storage, std::size_t capacity) {
  if (capacity == read_buffer::default_capacity && spare_buffers.size() < max_spares) {
    spare_buffers.push_back(std::move(storage));
  }
}

}  // namespace

std::span<char> read_buffer::room() {
  if (!storage_) {
    if (spare_buffers.empty()) {
      storage_ = std::make_unique_for_overwrite<char[]>(default_capacity);
    } else {
      storage_ = std::move(spare_buffers.back());
      spare_buffers.pop_back();
    }
    capacity_ = default_capacity;
  }
  return {storage_.get() + end_, capacity_ - end_};
}

void read_buffer::compact() {
  if (!storage_) return;
  if (begin_ == end_) {
    keep_spare(std::move(storage_), capacity_);
    *this = {};
  } else if (shrunk()) {
    relocate(default_capacity);
  } else if (begin_ != 0) {
    std::memmove(storage_.get(), storage_.get() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  } else if (full()) {
    relocate(2 * capacity_);
  }
}

void read_buffer::shrink() {
  const auto former_capacity = capacity_;
  // With room for a byte, reading ahead still finds the peer's end.
  keep_spare(relocate(unread().size() + 1), former_capacity);
}

std::unique_ptr<char[]> read_buffer::detach() {
  if (begin_ != end_) return relocate(capacity_);
  return std::exchange(*this, {}).storage_;
}

std::unique_ptr<char[]> read_buffer::relocate(std::size_t capacity) {
  auto fresh = std::make_unique_for_overwrite<char[]>(capacity);
  end_ = unread().copy(fresh.get(), capacity);
  begin_ = 0;
  capacity_ = capacity;
  return std::exchange(storage_, std::move(fresh));
}

}  // namespace eddy::net
