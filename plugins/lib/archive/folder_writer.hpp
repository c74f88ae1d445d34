#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/file_descriptor.hpp"
#include "core/base/time.hpp"
#include "plugins/lib/archive/shipping_marks.hpp"

namespace eddy::archive {

struct retention {
  std::optional<duration> keep;
  std::optional<std::size_t> max_bytes;
  /// How long a segment may stay open.
  duration longest_open = std::chrono::hours{1};

  // A segment is removed whole, so it must be a small part of what is kept.
  duration segment_age() const;
  std::size_t segment_bytes() const;
};

/// The fields of a `file_archive` that say where its records are, and for how long.
struct folder_fields : retention {
  std::string directory;
};

/// Appends blocks to a segment of its own in an archive's folder, and removes old segments. Several
/// may share a folder. Its calls block, and must not overlap.
class folder_writer {
 public:
  /// With `shipped`, age removes only the segments that have its mark.
  folder_writer(std::filesystem::path folder, retention limits,
                std::optional<shipping_marks> shipped = std::nullopt)
      : folder_{std::move(folder)}, limits_{limits}, shipped_{std::move(shipped)} {}
  folder_writer(const folder_writer&) = delete;
  folder_writer& operator=(const folder_writer&) = delete;
  ~folder_writer() { close_segment(); }

  /// Appends all of `blocks` and syncs them, or else none.
  result<void> append(std::string_view blocks, time_span times);

  /// Seals the segments that earlier writers have left open. Throws std::runtime_error on failure.
  void recover();

  /// Seals its own segment if that is old, and removes those that are past `keep` or `max_bytes`.
  /// Throws as `recover` does.
  void remove_expired();

  /// Whether a segment has filled up since `remove_expired` last ran.
  bool has_rolled() const { return has_rolled_; }

 private:
  /// Locks the current segment. Returns false if there is none, or if someone else has touched it.
  bool lock_segment();
  bool start_segment();
  void close_segment();

  std::filesystem::path folder_;
  retention limits_;
  std::optional<shipping_marks> shipped_;
  file_descriptor file_;
  std::size_t size_ = 0;
  time_span times_;
  instant closes_at_;
  bool has_rolled_ = false;
};

}  // namespace eddy::archive
