#include "plugins/lib/archive/folder_writer.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include "core/telemetry/log.hpp"
#include "plugins/lib/archive/segment.hpp"
#include "store/durable_file.hpp"

namespace eddy::archive {
namespace {

constexpr int segments_kept_at_least = 8;

std::uint64_t size_or_zero(const std::filesystem::path& path) {
  std::error_code gone;
  const auto size = std::filesystem::file_size(path, gone);
  return gone ? 0 : size;
}

}  // namespace

duration retention::segment_age() const {
  return std::min<duration>(longest_open, keep.value_or(duration::max()) / segments_kept_at_least);
}

std::size_t retention::segment_bytes() const {
  return std::min(std::size_t{16} << 20U, max_bytes.value_or(SIZE_MAX) / segments_kept_at_least);
}

bool folder_writer::lock_segment() {
  struct stat status{};
  return file_ && ::flock(file_.get(), LOCK_EX | LOCK_NB) == 0 &&
         ::fstat(file_.get(), &status) == 0 && status.st_nlink != 0 &&
         static_cast<std::size_t>(status.st_size) == size_;
}

bool folder_writer::start_segment() {
  size_ = 0;
  times_ = {};
  closes_at_ = from_now(limits_.segment_age());
  // Another writer that starts just now may seal the file while it is still empty.
  for (int attempt = 0; attempt < 3; ++attempt) {
    file_ = store::durable_file{folder_ / segment_name(unix_milliseconds()), true}.create();
    if (!file_) return false;
    if (lock_segment()) return true;
  }
  file_ = file_descriptor{};
  return false;
}

void folder_writer::close_segment() {
  if (lock_segment()) {
    // A seal only saves readers time, and `recover` makes up for one that is lost.
    const auto seal = block_header{.times = times_}.encode();
    const std::string_view piece = seal;
    if (!store::write_all(file_.get(), {&piece, 1})) {
      std::ignore = ::ftruncate(file_.get(), static_cast<off_t>(size_));
    }
  }
  file_ = file_descriptor{};
}

result<void> folder_writer::append(std::string_view blocks, time_span times) {
  if (file_ && clock::now() >= closes_at_) close_segment();
  if ((!lock_segment() && !start_segment()) || !store::write_all(file_.get(), {&blocks, 1}) ||
      ::fdatasync(file_.get()) != 0) {
    auto cause = fail(fault::delivery, "cannot write to the archive: " + describe_errno());
    std::ignore = ::ftruncate(file_.get(), static_cast<off_t>(size_));
    ::flock(file_.get(), LOCK_UN);
    return cause;
  }
  size_ += blocks.size();
  times_.include(times);
  if (size_ >= limits_.segment_bytes()) {
    close_segment();
    has_rolled_ = true;
  } else {
    ::flock(file_.get(), LOCK_UN);
  }
  return {};
}

void folder_writer::recover() {
  std::ignore = lock_folder(folder_, false);
  for (const auto& path : list_folder(folder_).segments) {
    if (const auto seen = segment::open(path, segment::access::read); !seen || seen->sealed_times())
      continue;
    auto left = segment::open(path, segment::access::change_if_free);
    if (!left || !left->seal() || left->bytes_cut() == 0) continue;
    log::write(log::level::warn, "removed an unfinished block from the end of a segment",
               {{"file", path}, {"bytes", std::to_string(left->bytes_cut())}});
  }
}

void folder_writer::remove_expired() {
  has_rolled_ = false;
  if (file_ && clock::now() >= closes_at_) close_segment();
  if (!limits_.keep && !limits_.max_bytes) return;
  const auto paths = list_folder(folder_).segments;
  std::uint64_t total = 0;
  for (const auto& path : paths) total += limits_.max_bytes ? size_or_zero(path) : 0;
  const auto kept_for =
      std::chrono::duration_cast<std::chrono::milliseconds>(limits_.keep.value_or(duration::max()));
  const auto oldest_kept = std::max<std::int64_t>(0, unix_milliseconds() - kept_for.count());
  const auto first_kept_name = segment_name(oldest_kept);

  for (const auto& path : paths) {
    // The newest segment stays even if it is too large by itself.
    const bool too_large = total > limits_.max_bytes.value_or(total) && path != paths.back();
    if (!too_large && path.filename() >= first_kept_name) break;
    auto old = segment::open(path, segment::access::change_if_free);
    if (!old) continue;
    // A message can claim any time, but is at least as old as its file.
    if (!too_large && old->modified() >= oldest_kept &&
        old->seal().value_or(time_span::all()).last >= oldest_kept) {
      continue;
    }
    if (shipped_ && !shipped_->has(path, *old)) {
      if (!too_large) continue;
      log::write(log::level::error, "max_bytes removed a segment that was not shipped to S3",
                 {{"file", path}, {"bytes", std::to_string(old->size())}});
    }
    total -= std::min(total, old->size());
    std::filesystem::remove(path);
  }
}

}  // namespace eddy::archive
