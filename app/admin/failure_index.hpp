#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <unordered_map>
#include <vector>

#include "app/journal_admin.hpp"

namespace eddy::app {

/// What failures have in common that one fix, and one retry, would mend.
struct failure_group {
  /// `summary` is a row of `eddy journal list`.
  static failure_group of(const value& summary);

  /// The same in every process.
  std::uint64_t id() const;

  std::string state;
  std::string pipeline;
  std::string component;
  /// The error, without the long numbers and IDs that differ between messages.
  std::string cause;
};

/// Groups and pages the failures in a data directory. It reads each dead letter only once, and
/// keeps 32 bytes for it. Use it on one thread. The methods block, and may throw.
class failure_index {
 public:
  explicit failure_index(const std::filesystem::path& data_dir);

  journal_admin open() const { return {journal_, letters_path_}; }

  /// Each of these returns the admin API's reply. An empty `pipeline` stands for all.
  value groups(const std::string& pipeline);
  value entries(std::optional<std::uint64_t> group, const std::string& pipeline, std::size_t skip,
                std::size_t limit);

 private:
  struct row {
    std::int64_t stored_at_ms = 0;
    /// A journal entry's ID, or a dead letter's offset in its file.
    std::int64_t place = 0;
    std::uint64_t group = 0;
    bool is_letter = false;
  };

  /// The rows of one file, and their groups.
  struct table {
    void add(const value& summary, std::int64_t place, bool is_letter);

    std::vector<row> rows;
    std::unordered_map<std::uint64_t, failure_group> groups;
  };

  void read_new_letters();
  /// Visits every failure as it is now, with its group.
  template <class Visitor>
  void for_each(journal_admin& journal, const std::string& pipeline, const Visitor& visit);

  std::filesystem::path journal_;
  std::filesystem::path letters_path_;
  table letters_;
  std::string last_letter_id_;
};

}  // namespace eddy::app
