#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "store/journal_file.hpp"

namespace eddy::app {

/// Implements the `eddy journal` commands, which are safe while eddy is running. A method throws if
/// the request is invalid, and changes nothing in that case.
class journal_admin {
 public:
  /// Selects among the entries that are set aside or unclaimed (no component reads their queue).
  struct selection {
    std::vector<std::int64_t> ids;
    bool all = false;
    /// Limits `all` to the entries of this component.
    std::string component;
  };

  explicit journal_admin(const std::filesystem::path& file);

  void list(bool as_json, std::ostream& out);
  void show(std::int64_t id, std::ostream& out);
  /// Queues the entries for delivery again, and returns their number. If `to` is not empty, they
  /// move to the component of that name.
  std::size_t retry(const selection& chosen, const std::string& to);
  /// Deletes the entries, and returns their number.
  std::size_t drop(const selection& chosen);

 private:
  /// Returns the selected entries in ID order, without their content.
  std::vector<store::journal_entry> select(const selection& chosen);
  std::int64_t queue_to_retry_in(const store::journal_entry& entry, const std::string& to) const;

  store::journal_file file_;
  std::map<std::int64_t, store::journal_queue> queues_;
};

}  // namespace eddy::app
