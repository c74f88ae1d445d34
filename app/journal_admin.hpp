#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "app/dead_letter_file.hpp"
#include "core/value/value.hpp"
#include "store/journal_file.hpp"

namespace eddy::app {

/// Implements the `eddy journal` commands and the admin API's calls about failures. They are safe
/// while eddy is running.
class journal_admin {
 public:
  /// Thrown if a request is invalid. Nothing has been changed then.
  struct refusal : std::runtime_error {
    using runtime_error::runtime_error;
  };
  struct unknown_entry : refusal {
    using refusal::refusal;
  };

  /// Selects entries by ID, or with `all` and its filters.
  struct selection {
    std::vector<std::string> ids;
    bool all = false;
    /// Only the entries of this component.
    std::string component;
    /// Only the entries in this state, as `list` names it.
    std::string state;
    /// If set, only the entries whose summary passes. They may be retrying.
    std::function<bool(const value& summary)> passes;
  };

  /// Either file may be missing.
  journal_admin(std::filesystem::path journal, std::filesystem::path dead_letters);

  /// Without `all` or a state, leaves out the entries that wait and have never failed.
  void list(const selection& chosen, bool as_json, std::ostream& out);
  /// Visits the summary of each entry that `list` shows by default, without the dead letters.
  void for_each_failed(const std::function<void(const value&)>& visit);
  /// Returns a row of `list`, or nothing if the entry is gone.
  std::optional<value> summary_of(std::int64_t id);
  static value summary_of(const dead_letter_file::letter& one);
  /// Returns an entry's summary with its messages.
  value describe(const std::string& id);

  /// Queues the entries for delivery again, and returns their number. If `to` is not empty, they
  /// move to the component of that name.
  std::size_t retry(const selection& chosen, const std::string& to);
  /// Deletes the entries, and returns their number.
  std::size_t drop(const selection& chosen);
  /// Rewrites the journal, so that no trace of dropped entries stays on disk.
  void erase_dropped();

 private:
  std::string_view state_of(const store::journal_entry& entry) const;
  value summary_of(const store::journal_entry& entry) const;
  /// Visits the entries that pass the filters. Without `with_waiting`, a claimed queue's entries
  /// are visited only if they have failed.
  void for_each(const selection& chosen, bool with_waiting,
                const store::journal_file::visitor& visit);
  std::optional<store::journal_entry> find(std::int64_t id, bool with_content);
  store::journal_entry find(const std::string& id, bool with_content);
  /// Returns the selected entries in ID order, without their content.
  std::vector<store::journal_entry> select(const selection& chosen);
  std::int64_t queue_to_retry_in(const store::journal_entry& entry, const std::string& to) const;

  /// Returns the selected dead letters in the file's order.
  std::vector<dead_letter_file::letter> select_letters(const selection& chosen) const;
  /// Moves dead letters to the journal, from which their pipelines read them.
  void retry_letters(const std::vector<dead_letter_file::letter>& letters, const std::string& to);
  /// Gives another component to dead letters that have failed again, and are in the journal.
  void redirect_letters(const std::vector<store::journal_entry>& entries, const std::string& to);

  std::filesystem::path path_;
  /// Unset while there is no journal.
  std::optional<store::journal_file> file_;
  dead_letter_file letters_;
  std::map<std::int64_t, store::journal_queue> queues_;
};

}  // namespace eddy::app
