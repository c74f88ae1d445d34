#include <algorithm>
#include <list>
#include <map>
#include <set>

#include <fmt/core.h>

#include "app/archive/source.hpp"
#include "app/archive/terminal.hpp"
#include "plugins/lib/archive/segment.hpp"

namespace eddy::app {
namespace {

using archive::segment;
using std::filesystem::path;

/// Merges the segments' blocks by time. It opens a sealed segment only when its turn comes, and
/// never decompresses a block that is outside the wanted times.
class folder_source final : public source {
 public:
  /// An empty `folder` is not watched for new segments.
  folder_source(path folder, const std::vector<path>& segments, const source_options& how)
      : folder_{std::move(folder)}, how_{how} {
    if (how.starts_at_end) skip_to_end(segments);
    add_new(segments);
  }

  std::optional<chunk> next() override {
    chunk made;
    while (made.lines.size() < chunk::full_size) {
      auto* oldest = oldest_open(made);
      if (oldest == nullptr) break;
      // A chunk names one file.
      if (!made.lines.empty() && made.place != oldest->name.native()) break;
      made.place = oldest->name;
      oldest->file.read(decoder_, made.lines);
    }
    auto done = finished_bytes_;
    for (const auto& one : open_) done += one.file.offset();
    made.progress =
        static_cast<double>(done) / static_cast<double>(std::max(total_bytes_, done + 1));
    if (!made.lines.empty() || !made.damage.empty()) return made;
    if (how_.follows && !folder_.empty()) add_new(archive::list_folder(folder_).segments);
    return std::nullopt;
  }

 private:
  struct cursor {
    path name;
    segment file;
  };

  void skip_to_end(const std::vector<path>& segments) {
    known_ = {segments.begin(), segments.end()};
    for (const auto& name : segments) {
      auto file = segment::open(name, segment::access::read);
      if (!file || file->sealed_times()) continue;
      while (file->peek() != nullptr) file->skip();
      open_.push_back({name, std::move(*file)});
    }
  }

  void add_new(const std::vector<path>& segments) {
    for (const auto& name : segments) {
      if (known_.contains(name)) continue;
      const auto file = segment::open(name, segment::access::read);
      if (!file) continue;
      const auto times = file->sealed_times().value_or(archive::time_span::all());
      if (!times.overlaps(how_.wanted)) continue;
      total_bytes_ += file->size();
      waiting_.emplace(times.first, name);
    }
    known_ = {segments.begin(), segments.end()};
  }

  /// Returns the segment whose next wanted block is the oldest, or null.
  cursor* oldest_open(chunk& made) {
    for (;;) {
      cursor* oldest = nullptr;
      for (auto each = open_.begin(); each != open_.end();) {
        const auto* block = next_wanted(*each, made);
        if (block == nullptr && (!how_.follows || each->file.ended())) {
          finished_bytes_ += each->file.size();
          each = open_.erase(each);
          continue;
        }
        if (block != nullptr &&
            (oldest == nullptr || block->times.first < oldest->file.peek()->times.first)) {
          oldest = &*each;
        }
        ++each;
      }
      if (waiting_.empty() ||
          (oldest != nullptr && oldest->file.peek()->times.first < waiting_.begin()->first)) {
        return oldest;
      }
      auto name = std::move(waiting_.extract(waiting_.begin()).mapped());
      // Its time may have run out since the folder was listed.
      if (auto file = segment::open(name, segment::access::read)) {
        open_.push_back({std::move(name), std::move(*file)});
      }
    }
  }

  const archive::block_header* next_wanted(cursor& one, chunk& made) const {
    auto& file = one.file;
    while (file.peek() != nullptr && !file.peek()->times.overlaps(how_.wanted)) file.skip();
    if (!how_.follows && file.peek() == nullptr) file.count_unfinished_block();
    for (auto count = file.take_damage(); count != 0; --count)
      made.damage.push_back(fmt::format("{}: a block of records is damaged", one.name.native()));
    if (file.from_later_version()) {
      made.damage.push_back(fmt::format("{}: a later version of eddy wrote it", one.name.native()));
    }
    return file.peek();
  }

  path folder_;
  source_options how_;
  std::set<path> known_;
  /// By the time of their first record.
  std::multimap<std::int64_t, path> waiting_;
  std::list<cursor> open_;
  archive::block_decoder decoder_;
  std::uint64_t total_bytes_ = 0;
  std::uint64_t finished_bytes_ = 0;
};

}  // namespace

std::unique_ptr<source> open_folder(const path& folder, const source_options& how) {
  const auto [segments, other_files] = archive::list_folder(folder);
  if (segments.empty() && !other_files.empty()) {
    throw std::runtime_error{folder.native() + " has no segments of a file_archive; name such a " +
                             "folder, or one file of records"};
  }
  if (!other_files.empty()) {
    fmt::print(stderr, "Files that are not segments, and are left out: {}, such as {}\n",
               other_files.size(), one_line(other_files.front(), 100));
  }
  return std::make_unique<folder_source>(folder, segments, how);
}

std::unique_ptr<source> open_segment(const path& file, const source_options& how) {
  return std::make_unique<folder_source>(path{}, std::vector{file}, how);
}

}  // namespace eddy::app
