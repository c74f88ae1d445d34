#include <algorithm>
#include <array>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>

#include "app/archive/frame_reader.hpp"
#include "app/archive/source.hpp"
#include "core/base/file_descriptor.hpp"
#include "formats/compression.hpp"
#include "plugins/lib/archive/segment.hpp"

namespace eddy::app {
namespace {

constexpr std::size_t max_line_bytes = std::size_t{128} << 20U;
constexpr std::string_view gzip_magic = "\x1f\x8b";
constexpr std::array compressed_starts{gzip_magic, zstd_magic, archive::block_header::mark};

/// The bytes of a file or a pipe, which may still be coming.
class growing_file final : public formats::byte_reader {
 public:
  /// Thrown, if it follows, in place of a long wait.
  struct nothing_yet {};

  growing_file(const std::string& path, bool follows)
      : name_{path == "-" ? "standard input" : path},
        file_{path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)},
        follows_{follows} {
    if (!file_ || ::fstat(file_.get(), &status_) != 0) throw unreadable();
    is_endless_ = follows && path != "-" && S_ISREG(status_.st_mode);
  }

  const std::string& name() const { return name_; }
  bool is_unread() const { return offset_ == 0; }

  double progress() const {
    if (status_.st_size == 0) return 0;
    return static_cast<double>(offset_) / static_cast<double>(status_.st_size);
  }

  /// Returns false, and stays where it is, for an empty or compressed file, a pipe or standard
  /// input.
  bool seek_to_last_byte() {
    if (!is_endless_ || status_.st_size == 0) return false;
    std::string start(archive::block_header::mark.size(), ' ');
    if (::pread(file_.get(), start.data(), start.size(), 0) < 0) throw unreadable();
    if (std::ranges::any_of(compressed_starts, [&](auto one) { return start.starts_with(one); }))
      return false;
    offset_ = ::lseek(file_.get(), -1, SEEK_END);
    return true;
  }

  /// Whether the file has been emptied, or another has taken its name.
  bool is_rotated() const {
    struct stat named{};
    return is_endless_ && ::stat(name_.c_str(), &named) == 0 &&
           (named.st_ino != status_.st_ino || named.st_size < offset_);
  }

 private:
  std::size_t produce(std::span<char> room) override {
    // A quiet pipe must not hold up the other sources.
    constexpr int longest_wait_ms = 10;
    pollfd watched{file_.get(), POLLIN, 0};
    if (follows_ && ::poll(&watched, 1, longest_wait_ms) <= 0) throw nothing_yet{};
    const auto count = ::read(file_.get(), room.data(), room.size());
    if (count < 0) throw unreadable();
    if (count == 0 && is_endless_) throw nothing_yet{};
    offset_ += count;
    return static_cast<std::size_t>(count);
  }

  std::runtime_error unreadable() const {
    return std::runtime_error{"cannot read " + name_ + ": " + describe_errno()};
  }

  std::string name_;
  file_descriptor file_;
  bool follows_;
  bool is_endless_ = false;
  struct stat status_{};
  off_t offset_ = 0;
};

/// Reads JSON Lines. They may be in any order, so a time range cannot seek in them.
class file_source final : public source {
 public:
  file_source(std::string path, const source_options& how)
      : path_{std::move(path)}, follows_{how.follows} {
    open();
    // The last byte shows whether the first line to come is a whole one.
    skips_line_ = how.starts_at_end && !path_.ends_with(".zst") && !path_.ends_with(".gz") &&
                  file_->seek_to_last_byte();
    knows_format_ = skips_line_;
  }

  std::optional<chunk> next() override {
    chunk made{.place = file_->name()};
    while (!ended_ && made.lines.empty() && made.damage.empty()) {
      try {
        if (!knows_format_) detect_format();
        read_more(made);
      } catch (const growing_file::nothing_yet&) {
        if (!file_->is_rotated()) break;
        open();
      } catch (const formats::read_error&) {
        ended_ = !survives_damage_;
        if (file_->is_unread()) break;
        made.damage.push_back(
            fmt::format("{}: the compressed data is damaged or cut short after line {}", made.place,
                        text().line() - 1));
        text().consume(text().data().size());
        skips_line_ = false;
      }
    }
    if (made.lines.empty() && made.damage.empty()) return std::nullopt;
    made.progress = file_->progress();
    return made;
  }

  bool may_grow() const override { return !ended_; }

 private:
  void open() {
    decompressed_.reset();
    file_ = std::make_unique<growing_file>(path_, follows_);
    knows_format_ = false;
    searched_ = 0;
    skips_line_ = false;
  }

  void detect_format() {
    const bool is_gzip = file_->starts_with(gzip_magic);
    survives_damage_ =
        !is_gzip && (file_->starts_with(zstd_magic) || path_.ends_with(".zst") || has_a_block());
    if (survives_damage_) {
      decompressed_ = std::make_unique<frame_reader>(*file_);
    } else if (is_gzip || path_.ends_with(".gz")) {
      decompressed_ = formats::decompressing(compression::gzip, *file_);
    }
    knows_format_ = true;
  }

  /// Whether it is a segment, whose start may be damaged or gone.
  bool has_a_block() {
    constexpr std::size_t furthest = std::size_t{16} << 20U;
    const auto mark = archive::block_header::mark;
    if (file_->starts_with(mark)) return true;
    const auto is_binary = [](unsigned char c) { return c < '\t'; };
    if (std::ranges::none_of(file_->data(), is_binary)) return false;
    // Waiting for more could hold back the lines of a text that only has some damage.
    if (!follows_) file_->have(furthest);
    return file_->data().find(mark) != std::string_view::npos;
  }

  formats::byte_reader& text() { return decompressed_ ? *decompressed_ : *file_; }

  /// Moves whole lines into `made`, or else reads once.
  void read_more(chunk& made) {
    auto& from = text();
    const auto data = from.data();
    const auto line_size = std::min(data.find('\n', std::exchange(searched_, 0)), data.size());
    const bool is_whole = line_size != data.size();
    made.first_line = from.line();
    if (line_size > max_line_bytes && !std::exchange(skips_line_, true)) {
      made.damage.push_back(
          fmt::format("{}:{}: the line is longer than 128 MiB", made.place, made.first_line));
    }
    if (skips_line_) {
      from.consume(line_size);
      skips_line_ = !is_whole;
    } else if (is_whole) {
      // One long line leaves the buffer large, and the chunks after it must not grow with it.
      made.lines = data.substr(0, data.rfind('\n', line_size + (2 * chunk::full_size)) + 1);
      from.consume(made.lines.size());
    }
    if (is_whole) return;
    searched_ = from.data().size();
    ended_ = !from.fill();
    if (ended_) made.lines = from.data();
  }

  std::string path_;
  bool follows_;
  std::unique_ptr<growing_file> file_;
  /// Reads from `file_`. Null for a file that is not compressed.
  std::unique_ptr<formats::byte_reader> decompressed_;
  /// How many of the buffered bytes are known to have no line break.
  std::size_t searched_ = 0;
  bool knows_format_ = false;
  bool survives_damage_ = false;
  bool skips_line_ = false;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<source> open_file(const std::string& path, const source_options& how) {
  return std::make_unique<file_source>(path, how);
}

bool has_plain_frames(const std::filesystem::path& file) {
  if (archive::is_segment_name(file.filename().native())) return false;
  const auto opened = archive::segment::open(file, archive::segment::access::read);
  if (!opened) return false;
  for (std::uint64_t offset = 0;;) {
    const auto bytes = opened->bytes_at(offset, archive::block_header::size);
    const auto header = archive::block_header::decode(bytes);
    if (!header) return bytes.starts_with(zstd_magic);
    offset += archive::block_header::size + header->frame_bytes;
  }
}

}  // namespace eddy::app
