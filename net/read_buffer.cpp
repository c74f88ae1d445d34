#include "net/read_buffer.hpp"

#include <cstring>
#include <utility>

namespace eddy::net {
namespace {

constexpr std::size_t usual_capacity = std::size_t{64} << 10U;

// Most messages are parsed as soon as they are read, so one warm buffer serves a whole shard.
thread_local std::unique_ptr<char[]> spare;

}  // namespace

std::span<char> read_buffer::room() {
  if (!storage_) {
    storage_ = spare ? std::move(spare) : std::make_unique_for_overwrite<char[]>(usual_capacity);
    capacity_ = usual_capacity;
  }
  return {storage_.get() + end_, capacity_ - end_};
}

void read_buffer::compact() {
  if (!storage_) return;
  if (begin_ == end_) {
    if (capacity_ == usual_capacity) spare = std::move(storage_);
    *this = {};
  } else if (begin_ != 0) {
    std::memmove(storage_.get(), storage_.get() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  } else if (full()) {
    relocate(2 * capacity_);
  }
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
