#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/file_descriptor.hpp"

/// Reads SQLite's files without SQLite, which stops at the first damaged page and silently ignores
/// the rest of a damaged log. Debian's SQLite is built without the recovery extension. See
/// https://www.sqlite.org/fileformat2.html.
///
/// No connection may have the database open meanwhile.
namespace eddy::store::raw {

/// The page size of every journal.
inline constexpr std::size_t page_bytes = 4096;

/// A file that reads as zeros where it is missing or unreadable.
class input_file {
 public:
  explicit input_file(const std::filesystem::path& path);

  std::uint64_t size() const { return size_; }
  std::string read(std::uint64_t offset, std::size_t count) const;

 private:
  file_descriptor file_;
  std::uint64_t size_ = 0;
};

std::uint32_t big_endian(std::string_view bytes, std::size_t offset, std::size_t count = 4);

/// The committed part of a database's write-ahead log.
struct write_ahead_log {
  explicit write_ahead_log(const std::filesystem::path& database);

  input_file file;
  /// Where the latest intact copy of each page starts.
  std::map<std::uint32_t, std::uint64_t> pages;
  /// Where each copy starts that fails its checksum, unless an intact copy follows it.
  std::vector<std::uint64_t> damaged_pages;
  /// The size of the database after the last commit, or zero.
  std::uint32_t page_count = 0;
  /// Whether SQLite would ignore a transaction that was committed.
  bool damaged = false;
  /// Whether the log ends before its last commit.
  bool cut_short = false;
};

struct field {
  enum class kind : std::uint8_t { null, integer, text, blob };
  kind type = kind::null;
  std::int64_t number = 0;
  std::string_view bytes;
};

struct row {
  bool in_index = false;
  std::int64_t rowid = 0;
  /// False if the end of the row is missing. Its last fields are then cut short.
  bool complete = true;
  std::vector<field> fields;
};

/// A database with its log applied.
class database {
 public:
  explicit database(const std::filesystem::path& file);

  const write_ahead_log& log() const { return log_; }
  /// Returns zero if the header is unreadable.
  std::uint32_t user_version() const;

  /// Visits every readable row of every table and index, in no order. A page is found even if the
  /// pages that lead to it are damaged. A row may be visited twice if the log is damaged.
  void for_each_row(const std::function<void(const row&)>& visit) const;

 private:
  std::string page(std::uint32_t number) const;
  /// Returns the pages on the free list, or nothing if the list is damaged.
  std::vector<bool> listed_as_free() const;
  void visit_page(std::string_view bytes, const std::function<void(const row&)>& visit) const;
  /// Returns the cell's record, and sets `rowid` and `complete`.
  std::string payload_of(std::string_view cell, row& found) const;

  input_file file_;
  write_ahead_log log_;
  std::uint32_t page_count_;
};

}  // namespace eddy::store::raw
