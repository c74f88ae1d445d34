#pragma once

#include <cstdint>
#include <filesystem>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/base/file_descriptor.hpp"
#include "core/base/time.hpp"

namespace eddy::store {

/// Finds the message that crashes the process, by recording in a file which messages are in flight.
///
/// A message that was in flight at two crashes in a row is a *suspect*. Suspects are delivered one
/// at a time, so a third crash blames only the message that caused it. The file is never synced:
/// it has to survive the process, not the machine. Not thread-safe.
class crash_counts {
 public:
  static constexpr std::string_view error = "eddy crashed three times in a row while delivering it";

  /// Counts a crash for each message that the file says is in flight. Throws on failure.
  explicit crash_counts(const std::filesystem::path& file);

  /// Whether the message should be set aside. A key is any number but zero.
  bool is_blamed(std::int64_t key) const;

  /// Records that the message is in flight. Returns false if it is a suspect that has to wait. With
  /// `behind_others`, earlier messages that may hold this one up are still in flight.
  bool try_start(std::int64_t key, bool behind_others, instant now);
  /// Records that an attempt ended without a crash, though the message is still in flight.
  void clear(std::int64_t key);
  /// Records that the message is no longer in flight.
  void finish(std::int64_t key);
  /// Writes the changes. Call this before the messages that were started are passed on.
  void flush();
  /// Goes on in `file`, after the old one was removed.
  void reopen(const std::filesystem::path& file);

  bool has_suspect_in_flight() const { return !suspects_.empty(); }

 private:
  enum class phase : std::uint8_t { idle, in_flight, alone, blamed };
  struct slot {
    std::int64_t key = 0;
    std::uint32_t crashes = 0;
    phase now = phase::idle;
    /// The format of the slot. A slot in another format is ignored.
    std::uint8_t version = 1;
  };

  slot& change(std::size_t index);

  file_descriptor file_;
  /// The content of the file.
  std::vector<slot> slots_;
  std::vector<std::size_t> free_;
  std::unordered_map<std::int64_t, std::size_t> by_key_;
  std::size_t changed_from_ = SIZE_MAX;
  std::size_t changed_to_ = 0;
  /// The suspects in flight.
  std::unordered_set<std::int64_t> suspects_;
  instant first_suspect_at_ = never;
  /// Each time this has passed, twice as many suspects may be in flight. A batch that waits for
  /// more messages, or a slow destination, would otherwise hold up all the others.
  duration period_{};
};

}  // namespace eddy::store
