#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/http/http_request.hpp"

namespace eddy::kafka {

/// Reads one topic for a command, merging its partitions by timestamp. It joins no consumer group
/// and creates no topic. Its calls block, and throw std::runtime_error if the cluster fails.
class topic_scan {
 public:
  struct fetched {
    /// Valid until the next call.
    std::string_view bytes;
    std::int64_t timestamp_ms = 0;
  };

  /// As `since_ms`, leaves out every record that is there already. It is Kafka's own value for
  /// that.
  static constexpr std::int64_t from_end = -1;

  /// Starts each partition at its first record from `since_ms` on. Unless it `follows`, it reads up
  /// to where each partition ends now.
  topic_scan(named_values properties, std::string topic, std::optional<std::int64_t> since_ms,
             bool follows);
  topic_scan(const topic_scan&) = delete;
  topic_scan& operator=(const topic_scan&) = delete;
  ~topic_scan();

  /// Returns nothing at the end. If it follows, that is also so while no record is waiting.
  std::optional<fetched> next();

  /// Reads no more of the partition that the last record came from.
  void end_partition();

  /// From 0 to 1.
  double progress() const;

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace eddy::kafka
