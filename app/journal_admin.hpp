#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "store/journal_file.hpp"

namespace eddy::app {

/// What `eddy journal` does. eddy may be running meanwhile. Each call throws with the reason if it
/// is refused, and has then changed nothing.
class journal_admin {
 public:
  /// Entries that are set aside, or that no component claims.
  struct selection {
    std::vector<std::int64_t> ids;
    bool all = false;
    /// With `all`: only those of this component.
    std::string component;
  };

  explicit journal_admin(const std::filesystem::path& file);

  void list(bool as_json, std::ostream& out);
  void show(std::int64_t id, std::ostream& out);
  /// With `to`, the entries pass to the component of that name.
  std::size_t retry(const selection& chosen, const std::string& to);
  std::size_t drop(const selection& chosen);

 private:
  /// Without their content.
  std::vector<store::journal_entry> select(const selection& chosen);
  std::int64_t queue_to_retry_in(const store::journal_entry& entry, const std::string& to) const;

  store::journal_file file_;
  std::map<std::int64_t, store::journal_queue> queues_;
};

}  // namespace eddy::app
