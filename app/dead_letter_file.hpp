#pragma once

#include <filesystem>
#include <functional>
#include <optional>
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

  struct letter {
    /// A digest of the record, so it never changes.
    std::string id;
    value record;
    /// Where its line starts. That changes when an earlier letter is removed.
    std::int64_t offset = 0;
  };

  /// Visits the letters from `offset` on, or only those whose ID is `wanted`. Skips a line that is
  /// no record, such as one that a crash cut short.
  void for_each(const std::function<void(const letter&)>& visit,
                const std::function<bool(const std::string& id)>& wanted = {},
                std::int64_t offset = 0) const;

  /// Returns nothing if no letter starts at this offset.
  std::optional<letter> at(std::int64_t offset) const;

  /// Replaces the file with one that lacks these records.
  void remove(const std::set<std::string>& ids) const;

 private:
  std::filesystem::path path_;
};

}  // namespace eddy::app
