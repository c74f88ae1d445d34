#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "app/dead_letter_file.hpp"
#include "core/value/value.hpp"
#include "store/journal_file.hpp"

namespace eddy::app {

/// Implements the `eddy journal` commands, which are safe while eddy is running. A method throws if
/// the request is invalid, and changes nothing in that case.
class journal_admin {
 public:
  /// Selects entries by ID, or with `all` and its filters.
  struct selection {
    std::vector<std::string> ids;
    bool all = false;
    /// Only the entries of this component.
    std::string component;
    /// Only the entries in this state, as `list` names it.
    std::string state;
  };

  /// Either file may be missing.
  journal_admin(std::filesystem::path journal, std::filesystem::path dead_letters);

  /// Without `all` or a state, leaves out the entries that wait and have never failed.
  void list(const selection& chosen, bool as_json, std::ostream& out);
  void show(const std::string& id, std::ostream& out);
  /// Queues the entries for delivery again, and returns their number. If `to` is not empty, they
  /// move to the component of that name.
  std::size_t retry(const selection& chosen, const std::string& to);
  /// Deletes the entries, and returns their number.
  std::size_t drop(const selection& chosen);

 private:
  std::string_view state_of(const store::journal_entry& entry) const;
  value summary_of(const store::journal_entry& entry) const;
  /// Visits the entries that pass the filters. Without `with_waiting`, a claimed queue's entries
  /// are visited only if they have failed.
  void for_each(const selection& chosen, bool with_waiting,
                const store::journal_file::visitor& visit);
  store::journal_entry find(const std::string& id, bool with_content);
  /// Returns the selected entries in ID order, without their content.
  std::vector<store::journal_entry> select(const selection& chosen);
  std::int64_t queue_to_retry_in(const store::journal_entry& entry, const std::string& to) const;

  /// Returns the selected dead letters in the file's order, with their IDs.
  std::vector<std::pair<std::string, value>> select_letters(const selection& chosen) const;
  /// Moves dead letters to the journal, from which their pipelines read them.
  void retry_letters(const std::vector<std::pair<std::string, value>>& letters,
                     const std::string& to);
  /// Gives another component to dead letters that have failed again, and are in the journal.
  void redirect_letters(const std::vector<store::journal_entry>& entries, const std::string& to);

  std::filesystem::path path_;
  /// Unset while there is no journal.
  std::optional<store::journal_file> file_;
  dead_letter_file letters_;
  std::map<std::int64_t, store::journal_queue> queues_;
};

}  // namespace eddy::app
