#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/base/file_descriptor.hpp"
#include "plugins/lib/archive/block.hpp"

/// The files of an archive's folder. Every function here blocks.
///
/// Whoever changes or removes a segment holds its lock. A writer that finds its segment locked or
/// changed starts another, so that nothing makes it wait.
namespace eddy::archive {

/// Returns a time in milliseconds since 1970 as names have it, in a form that sorts.
std::string time_in_name(std::int64_t time);

/// Returns a new name. Names sort by `created`, which is in milliseconds since 1970.
std::string segment_name(std::int64_t created);

bool is_segment_name(std::string_view name);

/// Whether a regular file has a segment's name, or starts as a segment does.
bool is_segment(const std::filesystem::path& file);

struct folder_listing {
  /// Oldest first.
  std::vector<std::filesystem::path> segments;
  /// The names of the other files. Folders do not count.
  std::vector<std::string> other_files;
};

/// Throws std::filesystem::filesystem_error if the folder cannot be read.
folder_listing list_folder(const std::filesystem::path& folder);

/// Takes the lock that whoever rewrites segments holds, and removes the copies that an interrupted
/// rewrite has left. Returns no descriptor if the lock is taken and it does not `wait`.
file_descriptor lock_folder(const std::filesystem::path& folder, bool wait);

/// Walks the blocks of one segment, which may still be growing. It steps over damage.
class segment {
 public:
  enum class access : std::uint8_t { read, change, change_if_free };

  explicit segment(file_descriptor file);

  /// Returns nothing if the file is gone, or is locked and `how` does not wait. Throws
  /// std::runtime_error for any other failure.
  static std::optional<segment> open(const std::filesystem::path& path, access how);

  /// Returns the times of all its records, if it is sealed.
  std::optional<time_span> sealed_times() const;

  /// Returns the header of the next whole block, or null if there is none yet.
  const block_header* peek();
  /// Moves past the block that `peek` returned.
  void skip();
  /// As `skip`, and appends the block's lines to `out` unless they are damaged.
  void read(block_decoder& decoder, std::string& out);

  /// Call it once `peek` has returned null. Waits for a write in progress, and counts what is then
  /// still unfinished as damage.
  void count_unfinished_block();

  /// Cuts off a block that a crash left unfinished, and seals the segment unless it is sealed.
  /// Returns the times of its records, or nothing if a later version of eddy wrote it.
  std::optional<time_span> seal();

  /// The size of the unfinished block that `seal` has cut off, or zero.
  std::uint64_t bytes_cut() const { return bytes_cut_; }

  /// Goes back to the first block.
  void rewind();

  std::string bytes_at(std::uint64_t start, std::size_t count) const;
  std::uint64_t offset() const { return offset_; }
  std::uint64_t size() const { return size_; }
  /// When it was last written, in milliseconds since 1970.
  std::int64_t modified() const;
  /// Whether it can grow no more.
  bool ended() const;
  bool from_later_version() const { return from_later_version_; }
  /// Returns how many damaged places have been passed since the last call.
  std::size_t take_damage() { return std::exchange(damaged_, 0); }

 private:
  /// Whether the file reaches `end`, perhaps because it has grown.
  bool reaches(std::uint64_t end);
  void find_next_header();

  file_descriptor file_;
  std::uint64_t size_ = 0;
  std::uint64_t offset_ = 0;
  std::optional<block_header> next_;
  std::uint64_t bytes_cut_ = 0;
  std::size_t damaged_ = 0;
  bool passed_seal_ = false;
  bool from_later_version_ = false;
};

}  // namespace eddy::archive
