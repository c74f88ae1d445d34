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
  folder_source(std::vector<path> folders, std::vector<path> named,
                std::vector<remote_segment> remote, const source_options& how)
      : folders_{std::move(folders)}, named_{std::move(named)}, how_{how} {
    auto segments = list_segments();
    if (how.starts_at_end) skip_to_end(segments);
    add_new(std::move(segments));
    for (auto& one : remote) {
      total_bytes_ += one.size;
      waiting_.emplace(one.times.first, unopened{std::move(one.name), std::move(one.download)});
    }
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
    if (how_.follows) add_new(list_segments());
    return std::nullopt;
  }

  bool may_grow() const override { return how_.follows && !(folders_.empty() && open_.empty()); }

 private:
  struct cursor {
    path name;
    segment file;
  };

  struct unopened {
    path name;
    /// Empty for a file.
    std::function<segment()> download;
  };

  std::set<path> list_segments() const {
    std::set<path> all{named_.begin(), named_.end()};
    for (const auto& folder : folders_) {
      const auto found = archive::list_folder(folder).segments;
      all.insert(found.begin(), found.end());
    }
    return all;
  }

  /// A file with another name may be several segments joined, and its seal covers only the last.
  static archive::time_span times_of(const path& name, const segment& file) {
    const auto sealed =
        archive::is_segment_name(name.filename().native()) ? file.sealed_times() : std::nullopt;
    return sealed.value_or(archive::time_span::all());
  }

  void skip_to_end(const std::set<path>& segments) {
    known_ = segments;
    for (const auto& name : segments) {
      auto file = segment::open(name, segment::access::read);
      if (!file || file->sealed_times()) continue;
      while (file->peek() != nullptr) file->skip();
      open_.push_back({name, std::move(*file)});
    }
  }

  void add_new(std::set<path> segments) {
    for (const auto& name : segments) {
      if (known_.contains(name)) continue;
      const auto file = segment::open(name, segment::access::read);
      if (!file) continue;
      const auto times = times_of(name, *file);
      if (!times.overlaps(how_.wanted)) continue;
      total_bytes_ += file->size();
      waiting_.emplace(times.first, unopened{name, {}});
    }
    known_ = std::move(segments);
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
      auto [name, download] = std::move(waiting_.extract(waiting_.begin()).mapped());
      // Its time may have run out since the folder was listed.
      if (auto file = download ? download() : segment::open(name, segment::access::read)) {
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

  std::vector<path> folders_;
  std::vector<path> named_;
  source_options how_;
  std::set<path> known_;
  /// By the time of their first record.
  std::multimap<std::int64_t, unopened> waiting_;
  std::list<cursor> open_;
  archive::block_decoder decoder_;
  std::uint64_t total_bytes_ = 0;
  std::uint64_t finished_bytes_ = 0;
};

void check_folder(const path& folder) {
  const auto [segments, other_files] = archive::list_folder(folder);
  if (segments.empty() && !other_files.empty()) {
    throw std::runtime_error{folder.native() + " has no segments of a file_archive; name such a " +
                             "folder, or one file of records"};
  }
  if (!other_files.empty()) {
    fmt::print(stderr, "Files that are not segments, and are left out: {}, such as {}\n",
               other_files.size(), one_line(other_files.front(), 100));
  }
}

}  // namespace

std::unique_ptr<source> open_segments(std::vector<path> folders, std::vector<path> segments,
                                      std::vector<remote_segment> remote,
                                      const source_options& how) {
  std::ranges::for_each(folders, check_folder);
  return std::make_unique<folder_source>(std::move(folders), std::move(segments), std::move(remote),
                                         how);
}

}  // namespace eddy::app
