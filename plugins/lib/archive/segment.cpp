#include "plugins/lib/archive/segment.hpp"

#include <ctime>

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "core/base/regex.hpp"
#include "core/crypto/hashing.hpp"
#include "store/durable_file.hpp"

namespace eddy::archive {
namespace {

struct stat status_of(const file_descriptor& file) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) throw std::runtime_error{describe_errno()};
  return status;
}

}  // namespace

std::string time_in_name(std::int64_t time) {
  return fmt::format("{:%Y%m%dT%H%M%S}.{:03}Z", fmt::gmtime(time / 1000), time % 1000);
}

std::string segment_name(std::int64_t created) {
  return fmt::format("{}-{}.jsonl.zst", time_in_name(created), crypto::random_hex(4));
}

bool is_segment_name(std::string_view name) {
  static const RE2 shape{R"(\d{8}T\d{6}\.\d{3}Z-[0-9a-f]+\.jsonl\.zst)"};
  return full_match(name, shape);
}

bool is_segment(const std::filesystem::path& file) {
  if (!std::filesystem::is_regular_file(file)) return false;
  if (is_segment_name(file.filename().native())) return true;
  const auto opened = segment::open(file, segment::access::read);
  return opened && opened->bytes_at(0, block_header::mark.size()) == block_header::mark;
}

folder_listing list_folder(const std::filesystem::path& folder) {
  folder_listing found;
  for (const auto& entry : std::filesystem::directory_iterator{folder}) {
    if (is_segment_name(entry.path().filename().native())) {
      found.segments.push_back(entry.path());
    } else if (!entry.is_directory()) {
      found.other_files.push_back(entry.path().filename());
    }
  }
  std::ranges::sort(found.segments);
  return found;
}

file_descriptor lock_folder(const std::filesystem::path& folder, bool wait) {
  file_descriptor lock{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!lock || ::flock(lock.get(), LOCK_EX | (wait ? 0 : LOCK_NB)) != 0) return file_descriptor{};
  for (const auto& name : list_folder(folder).other_files) {
    if (name.starts_with(store::durable_file::temporary_prefix))
      std::filesystem::remove(folder / name);
  }
  return lock;
}

segment::segment(file_descriptor file)
    : file_{std::move(file)}, size_{static_cast<std::uint64_t>(status_of(file_).st_size)} {}

std::optional<segment> segment::open(const std::filesystem::path& path, access how) {
  const int mode = how == access::read ? O_RDONLY : O_RDWR | O_APPEND;
  for (;;) {
    file_descriptor file{::open(path.c_str(), mode | O_CLOEXEC)};
    if (!file && errno == ENOENT) return std::nullopt;
    if (!file) throw std::runtime_error{"cannot open " + path.string() + ": " + describe_errno()};
    if (how == access::read) return segment{std::move(file)};
    if (::flock(file.get(), LOCK_EX | (how == access::change ? 0 : LOCK_NB)) != 0) {
      if (errno == EWOULDBLOCK) return std::nullopt;
      throw std::runtime_error{"cannot lock " + path.string() + ": " + describe_errno()};
    }
    // Whoever held the lock may have replaced the file.
    if (status_of(file).st_nlink != 0) return segment{std::move(file)};
  }
}

std::string segment::bytes_at(std::uint64_t start, std::size_t count) const {
  std::string bytes(count, '\0');
  const auto got = ::pread(file_.get(), bytes.data(), count, static_cast<off_t>(start));
  if (got < 0) throw std::runtime_error{"cannot read a segment: " + describe_errno()};
  bytes.resize(static_cast<std::size_t>(got));
  return bytes;
}

std::optional<time_span> segment::sealed_times() const {
  if (size_ < block_header::size) return std::nullopt;
  const auto last = block_header::decode(bytes_at(size_ - block_header::size, block_header::size));
  if (!last || !last->is_seal() || last->version != segment_version) return std::nullopt;
  return last->times;
}

bool segment::reaches(std::uint64_t end) {
  if (end > size_) size_ = static_cast<std::uint64_t>(status_of(file_).st_size);
  return end <= size_;
}

const block_header* segment::peek() {
  while (!next_ && !from_later_version_ && reaches(offset_ + block_header::size)) {
    const auto header = block_header::decode(bytes_at(offset_, block_header::size));
    if (!header) {
      find_next_header();
    } else if (header->version != segment_version) {
      from_later_version_ = true;
    } else if (header->is_seal()) {
      passed_seal_ = true;
      offset_ += block_header::size;
    } else if (reaches(offset_ + block_header::size + header->frame_bytes)) {
      next_ = header;
    } else {
      break;
    }
  }
  return next_ ? &*next_ : nullptr;
}

void segment::find_next_header() {
  constexpr std::size_t window = std::size_t{64} << 10U;
  ++damaged_;
  for (++offset_; offset_ < size_; offset_ += window) {
    const auto bytes = bytes_at(offset_, window + block_header::mark.size());
    if (const auto at = bytes.find(block_header::mark); at != std::string::npos) {
      offset_ += at;
      return;
    }
  }
  offset_ = size_;
}

void segment::skip() { offset_ += block_header::size + std::exchange(next_, {})->frame_bytes; }

void segment::read(block_decoder& decoder, std::string& out) {
  const auto frame = bytes_at(offset_ + block_header::size, next_->frame_bytes);
  if (!decoder.decode(*next_, frame, out)) ++damaged_;
  skip();
}

void segment::rewind() { *this = segment{std::move(file_)}; }

void segment::count_unfinished_block() {
  if (offset_ >= size_ || from_later_version_) return;
  ::flock(file_.get(), LOCK_SH);
  if (peek() == nullptr && offset_ < size_) ++damaged_;
  ::flock(file_.get(), LOCK_UN);
}

std::int64_t segment::modified() const {
  const auto time = status_of(file_).st_mtim;
  return (time.tv_sec * 1000) + (time.tv_nsec / 1'000'000);
}

bool segment::ended() const {
  return passed_seal_ || from_later_version_ || status_of(file_).st_nlink == 0;
}

std::optional<time_span> segment::seal() {
  if (const auto known = sealed_times()) return known;
  block_header last;
  for (; peek() != nullptr; skip()) last.times.include(next_->times);
  if (from_later_version_) return std::nullopt;
  bytes_cut_ = size_ - offset_;
  const auto bytes = last.encode();
  const std::string_view piece = bytes;
  if (::ftruncate(file_.get(), static_cast<off_t>(offset_)) != 0 ||
      !store::write_all(file_.get(), {&piece, 1})) {
    throw std::runtime_error{"cannot seal a segment: " + describe_errno()};
  }
  return last.times;
}

}  // namespace eddy::archive
