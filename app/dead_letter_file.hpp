#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>

#include "core/value/value.hpp"

namespace eddy::app {

/// The file of dead letters in a data directory, to which a running eddy may be appending. Methods
/// throw on failure. A missing file has no dead letters.
class dead_letter_file {
 public:
  explicit dead_letter_file(std::filesystem::path path) : path_{std::move(path)} {}

  static std::filesystem::path path_in(const std::filesystem::path& data_dir) {
    return data_dir / "dead-letters.jsonl";
  }

  static bool is_id(std::string_view id) { return id.starts_with('d'); }

  /// Visits each record with its ID. The ID is a digest of the record, so it never changes. Skips a
  /// line that is no record, such as one that a crash cut short.
  void for_each(const std::function<void(const std::string& id, const value& record)>& visit) const;

  /// Replaces the file with one that lacks these records.
  void remove(const std::set<std::string>& ids) const;

 private:
  std::filesystem::path path_;
};

}  // namespace eddy::app
