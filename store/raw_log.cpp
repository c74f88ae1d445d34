#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include <fcntl.h>

#include "store/raw_database.hpp"

namespace eddy::store::raw {
namespace {

constexpr std::size_t log_header_bytes = 32;
constexpr std::size_t frame_header_bytes = 24;
constexpr std::size_t frame_bytes = frame_header_bytes + page_bytes;

using log_checksum = std::array<std::uint32_t, 2>;

std::uint32_t native_word(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

/// SQLite sums words in the byte order of the machine that wrote them.
log_checksum add_to(log_checksum sum, std::string_view bytes) {
  for (std::size_t i = 0; i < bytes.size(); i += 8) {
    sum[0] += native_word(bytes, i) + sum[1];
    sum[1] += native_word(bytes, i + 4) + sum[0];
  }
  return sum;
}

log_checksum stored_checksum(std::string_view bytes, std::size_t offset) {
  return {big_endian(bytes, offset), big_endian(bytes, offset + 4)};
}

struct frame {
  std::uint32_t page = 0;
  /// Not zero in the last frame of a transaction.
  std::uint32_t page_count = 0;
  bool intact = false;
};

/// Checks each frame against the frame before it, so that one bad frame does not hide the rest.
std::vector<frame> read_frames(const input_file& log, std::string_view salt, log_checksum stored) {
  std::vector<frame> frames;
  auto computed = stored;
  for (auto at = log_header_bytes; at + frame_bytes <= log.size(); at += frame_bytes) {
    const auto text = log.read(at, frame_bytes);
    const std::string_view bytes = text;
    const auto sum_from = [&](log_checksum start) {
      return add_to(add_to(start, bytes.substr(0, 8)), bytes.substr(frame_header_bytes));
    };
    const auto own = stored_checksum(bytes, 16);
    // The damage in the previous frame may be to its checksum.
    computed =
        stored == computed || sum_from(stored) == own ? sum_from(stored) : sum_from(computed);
    stored = own;
    frames.push_back({big_endian(bytes, 0), big_endian(bytes, 4),
                      bytes.substr(8, 8) == salt && computed == own});
  }
  return frames;
}

/// What SQLite's index of the log says. The index survives a killed process, and is updated only
/// after a commit is on disk.
struct log_index {
  std::string salt;
  std::uint32_t committed = 0;
  std::uint32_t checkpointed = 0;
};

log_index read_log_index(const std::filesystem::path& database) {
  const auto text = input_file{database.string() + "-shm"}.read(0, 100);
  const std::string_view bytes = text;
  const log_checksum stored{native_word(bytes, 40), native_word(bytes, 44)};
  if (add_to({}, bytes.substr(0, 40)) != stored) return {};
  return {text.substr(32, 8), native_word(bytes, 16), native_word(bytes, 96)};
}

}  // namespace

input_file::input_file(const std::filesystem::path& path)
    : file_{::open(path.c_str(), O_RDONLY | O_CLOEXEC)} {
  if (file_) {
    size_ = std::filesystem::file_size(path);
  } else if (errno != ENOENT) {
    throw std::runtime_error{"cannot open " + path.string() + ": " + describe_errno()};
  }
}

std::string input_file::read(std::uint64_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  if (offset < size_ && ::pread(file_.get(), bytes.data(), count, static_cast<off_t>(offset)) < 0) {
    bytes.assign(count, '\0');
  }
  return bytes;
}

std::uint32_t big_endian(std::string_view bytes, std::size_t offset, std::size_t count) {
  std::uint32_t number = 0;
  for (const char byte : bytes.substr(std::min(offset, bytes.size()), count)) {
    number = number << 8U | static_cast<unsigned char>(byte);
  }
  return number;
}

write_ahead_log::write_ahead_log(const std::filesystem::path& database)
    : file{database.string() + "-wal"} {
  const auto header = file.read(0, log_header_bytes);
  const auto sum = stored_checksum(header, 24);
  const bool header_intact = big_endian(header, 0) != 0 && add_to({}, header.substr(0, 24)) == sum;
  const auto index = read_log_index(database);
  auto salt = header.substr(16, 8);
  if (!header_intact) salt = index.committed != 0 ? index.salt : file.read(log_header_bytes + 8, 8);
  auto frames = read_frames(file, salt, sum);

  std::size_t committed = 0;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    if (frames[i].intact && frames[i].page_count != 0) committed = i + 1;
  }
  // Only the index tells a damaged last commit from one that a crash interrupted.
  if (index.salt == salt && index.checkpointed < index.committed) {
    committed = std::max<std::size_t>(committed, index.committed);
  }
  cut_short = committed > frames.size();
  damaged = cut_short || (committed != 0 && !header_intact);
  frames.resize(std::min(committed, frames.size()));

  const auto start_of = [](std::size_t i) {
    return log_header_bytes + i * frame_bytes + frame_header_bytes;
  };
  for (std::size_t i = 0; i < frames.size(); ++i) {
    if (!frames[i].intact) continue;
    pages[frames[i].page] = start_of(i);
    if (frames[i].page_count != 0) page_count = frames[i].page_count;
  }
  for (std::size_t i = 0; i < frames.size(); ++i) {
    if (frames[i].intact) continue;
    damaged = true;
    const auto latest = pages.find(frames[i].page);
    if (latest == pages.end() || latest->second < start_of(i)) damaged_pages.push_back(start_of(i));
  }
}

}  // namespace eddy::store::raw
