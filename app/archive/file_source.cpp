#include <algorithm>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "app/archive/source.hpp"
#include "core/base/file_descriptor.hpp"
#include "core/encoding/decompression.hpp"

namespace eddy::app {
namespace {

constexpr std::size_t max_line_bytes = std::size_t{128} << 20U;

std::unique_ptr<decoder> decoder_for(std::string_view path) {
  if (path.ends_with(".zst")) return make_decoder(compression::zstd);
  return path.ends_with(".gz") ? make_decoder(compression::gzip) : nullptr;
}

/// Reads JSON Lines from a file or a pipe.
class file_source final : public source {
 public:
  file_source(const std::string& path, const source_options& how)
      : name_{path == "-" ? "standard input" : path},
        file_{path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)},
        decoder_{decoder_for(path)},
        follows_{how.follows} {
    struct stat status{};
    if (!file_ || ::fstat(file_.get(), &status) != 0) throw unreadable();
    size_ = static_cast<std::size_t>(status.st_size);
    if (!how.starts_at_end || size_ == 0 || decoder_) return;
    // The last byte shows whether the first line to come is a whole one.
    bytes_read_ = static_cast<std::size_t>(::lseek(file_.get(), -1, SEEK_END));
    skips_line_ = true;
  }

  std::optional<chunk> next() override {
    chunk made{.place = name_, .first_line = lines_read_ + 1};
    while (made.lines.empty() && made.damage.empty()) {
      const auto searched = unfinished_.size();
      if (!read_more(made.damage)) {
        // A file that is followed may be in the middle of a line.
        if (!follows_ && !skips_line_) made.lines = std::exchange(unfinished_, {});
        if (follows_ && reopen_if_rotated()) continue;
        if (made.lines.empty() && made.damage.empty()) return std::nullopt;
      } else if (unfinished_.find('\n', searched) != std::string::npos) {
        if (std::exchange(skips_line_, false)) unfinished_.erase(0, unfinished_.find('\n'));
        const auto end = unfinished_.rfind('\n') + 1;
        made.lines = std::exchange(unfinished_, unfinished_.substr(end));
        made.lines.resize(end);
      } else if (skips_line_ || unfinished_.size() > max_line_bytes) {
        unfinished_.clear();
        if (std::exchange(skips_line_, true)) continue;
        made.damage.push_back(
            fmt::format("{}:{}: the line is longer than 128 MiB", name_, made.first_line));
      }
    }
    lines_read_ += static_cast<std::size_t>(std::ranges::count(made.lines, '\n'));
    made.progress = size_ == 0 ? 0 : static_cast<double>(bytes_read_) / static_cast<double>(size_);
    return made;
  }

 private:
  std::runtime_error unreadable() const {
    return std::runtime_error{"cannot read " + name_ + ": " + describe_errno()};
  }

  /// Starts again if the file has been emptied, or another has taken its name.
  bool reopen_if_rotated() {
    struct stat opened{};
    struct stat named{};
    if (decoder_ || ::fstat(file_.get(), &opened) != 0 || !S_ISREG(opened.st_mode) ||
        ::stat(name_.c_str(), &named) != 0 ||
        (named.st_ino == opened.st_ino && static_cast<std::size_t>(named.st_size) >= bytes_read_)) {
      return false;
    }
    file_ = file_descriptor{::open(name_.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file_) throw unreadable();
    bytes_read_ = lines_read_ = 0;
    unfinished_.clear();
    skips_line_ = false;
    return true;
  }

  bool append_raw(std::string& out) {
    const auto start = out.size();
    out.resize(start + chunk::full_size);
    const auto count = ::read(file_.get(), out.data() + start, chunk::full_size);
    if (count < 0) throw unreadable();
    out.resize(start + static_cast<std::size_t>(count));
    bytes_read_ += static_cast<std::size_t>(count);
    return count != 0;
  }

  /// Adds to `unfinished_`. Returns false at the end of what can be read.
  bool read_more(std::vector<std::string>& damage) {
    if (!decoder_) return append_raw(unfinished_);
    while (!broken_) {
      const auto start = unfinished_.size();
      unfinished_.resize(start + chunk::full_size);
      const auto step = decoder_->step(compressed_, std::span{unfinished_}.subspan(start));
      unfinished_.resize(start + step.given);
      compressed_.erase(0, step.taken);
      if (step.taken != 0 || step.given != 0) mid_stream_ = !step.complete;
      if (step.given != 0) return true;
      if (!step.invalid && (step.taken != 0 || append_raw(compressed_))) continue;
      if (!step.invalid && (!mid_stream_ || follows_)) break;
      broken_ = true;
      unfinished_.clear();
      damage.push_back(fmt::format("{}: the compressed data is damaged or cut short after line {}",
                                   name_, lines_read_));
    }
    return false;
  }

  std::string name_;
  file_descriptor file_;
  std::unique_ptr<decoder> decoder_;
  bool follows_;
  std::size_t size_ = 0;
  std::size_t bytes_read_ = 0;
  std::size_t lines_read_ = 0;
  std::string compressed_;
  /// What has been read of the next lines.
  std::string unfinished_;
  bool skips_line_ = false;
  bool mid_stream_ = false;
  bool broken_ = false;
};

}  // namespace

std::unique_ptr<source> open_file(const std::string& path, const source_options& how) {
  return std::make_unique<file_source>(path, how);
}

}  // namespace eddy::app
