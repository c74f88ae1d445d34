#include "formats/byte_reader.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace eddy::formats {

bool byte_reader::fill() {
  if (ended_) return false;
  if (start_ != 0) {
    std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
    end_ -= std::exchange(start_, 0);
  }
  // Geometric growth keeps short streams cheap, and bounds how often a long record is rescanned.
  constexpr std::size_t first_size = 4096;
  constexpr std::size_t usual_size = 65536;
  if (buffer_.size() < usual_size || end_ > buffer_.size() / 2) {
    buffer_.resize(std::max(first_size, buffer_.size() + buffer_.size() / 2));
  }
  const auto count = produce(std::span{buffer_}.subspan(end_));
  end_ += count;
  ended_ = count == 0;
  return !ended_;
}

bool byte_reader::have(std::size_t count) {
  while (data().size() < count) {
    if (!fill()) return false;
  }
  return true;
}

bool byte_reader::starts_with(std::string_view prefix) {
  while (data().size() < prefix.size() && prefix.starts_with(data())) {
    if (!fill()) return false;
  }
  return data().starts_with(prefix);
}

void byte_reader::consume(std::size_t count) {
  line_ += static_cast<std::size_t>(std::ranges::count(data().substr(0, count), '\n'));
  start_ += count;
}

std::size_t memory_reader::produce(std::span<char> room) {
  const auto count = rest_.copy(room.data(), room.size());
  rest_.remove_prefix(count);
  return count;
}

}  // namespace eddy::formats
