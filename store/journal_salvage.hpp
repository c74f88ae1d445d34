#pragma once

#include <cstdint>
#include <filesystem>
#include <map>

namespace eddy::store {

struct salvage_report {
  std::int64_t intact = 0;
  /// Entries that were found but fail their checksum. They are set aside.
  std::int64_t damaged = 0;
  std::int64_t lost = 0;
  /// The lost entries, by the ID of their queue.
  std::map<std::int64_t, std::int64_t> lost_by_queue;
  /// False if the damage also hides how many entries there were, so that more may be lost.
  bool loss_is_known = true;
  /// Where the damaged file is kept. Empty if everything in it was recovered.
  std::filesystem::path kept;
};

/// Replaces a journal with a new file that holds every entry that can still be read, under the same
/// IDs. The caller must hold the delivery lock, and have no connection to the journal.
///
/// Throws and changes nothing if the journal is in use. Unless `even_if_empty`, it also does so if
/// the file has no trace of a queue, since it may then be no journal at all.
salvage_report salvage(const std::filesystem::path& journal, bool even_if_empty);

}  // namespace eddy::store
