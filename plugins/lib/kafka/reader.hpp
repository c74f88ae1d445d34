#pragma once

#include <deque>
#include <unordered_map>

#include "core/plugin/input_health.hpp"
#include "net/loop/event_loop.hpp"
#include "plugins/lib/journal/stalled_lanes.hpp"
#include "plugins/lib/kafka/consumer.hpp"
#include "plugins/lib/kafka/crash_tracker.hpp"

namespace eddy::kafka {

struct reader_limits {
  /// The limits of a partition's window, which runs from its first unfinished record to the last
  /// record handed out.
  std::size_t records = 0;
  std::size_t bytes = 0;
  /// How long a rebalance waits for revoked records that an output has already begun to send.
  duration drain_timeout{};
};

/// Hands a consumer's records to the `kafka` input, and decides which offsets may be committed.
///
/// Partitions take turns, and each keeps its order. Records may finish in any order, so the stored
/// offset is that of a partition's first unfinished record.
class reader {
 public:
  /// Throws std::runtime_error if librdkafka refuses the settings.
  reader(consumer_settings settings, reader_limits limits,
         std::shared_ptr<plugin::input_health> health,
         std::shared_ptr<journal::backoff_count> outside_window, const plugin::host& here);

  /// Returns the next record, or null after `stop`. Sets the lane, receipt and revocation of
  /// `origin`.
  future<const fetched_record*> next(exchange& origin);

  /// Returns the record that `next` gave to `origin`. Valid until `finish`.
  const fetched_record& record_of(const exchange& origin) const;

  /// Whether that record has crashed the process three times, and must not enter the pipeline.
  bool is_culprit(const exchange& origin) const;

  /// Ends the record's delivery. `done` may be false only for a revoked record, which is then left
  /// for the partition's next reader.
  void finish(const exchange& origin, bool done);

  /// Hands out no more records, and revokes those in flight after a grace period.
  void stop();
  future<void> close();

 private:
  struct entry {
    fetched_record record;
    bool done = false;
  };

  struct partition {
    std::shared_ptr<partition_assignment> assignment;
    std::uint64_t lane = 0;
    /// The records fetched and not yet handed out.
    std::deque<fetched_record> buffered;
    /// The records from the first that is not done to the last that was handed out.
    std::deque<entry> window;
    /// The offset to store once every fetched record is done.
    std::int64_t next_offset = 0;
    std::size_t window_bytes = 0;
    /// Whether the partition is in `ready_`.
    bool is_ready = false;
    bool released = false;
    /// Null if crashes are not tracked.
    crash_tracker::partition_state* tracked = nullptr;
  };

  /// A record that has been handed out and not yet finished.
  struct lease {
    std::shared_ptr<partition> from;
    entry* leased = nullptr;
  };

  future<void> start();
  /// Whether the next record must wait, because it or the record in flight is a suspect.
  bool awaits_isolation() const;
  void skip_stalled();
  bool is_suspect(const partition& part) const;
  /// Notes the partition's window in the crash tracker.
  static void track_window(const partition& part);
  void end_isolation();
  void on_isolation_timeout();
  void on_fetched(std::vector<fetched_record> records);
  void on_skipped(const std::shared_ptr<partition_assignment>& assignment, std::int64_t offset);
  void on_assigned(std::size_t partitions);
  void on_revoked(bool lost);
  void on_health(const std::optional<std::string>& failure);
  /// Revokes the records in flight. In a rebalance, a second expiry releases the assignment.
  void on_grace_expired();
  bool draining() const { return stopped_ || revoking_; }
  const std::shared_ptr<partition>& partition_of(
      const std::shared_ptr<partition_assignment>& assignment);
  void enqueue_if_ready(const std::shared_ptr<partition>& part);
  entry& take(partition& part);
  /// Drops the done records from the front of the window, and stores the new offset.
  void advance(partition& part);
  void store_position(const partition& part);
  /// Gives up the assignment, and revokes any record still in flight.
  void release();
  void wake();

  plugin::host host_;
  std::shared_ptr<journal::stalled_lanes> lanes_;
  reader_limits limits_;
  std::shared_ptr<plugin::input_health> health_;
  metrics::meter assigned_meter_;
  std::filesystem::path crash_file_;
  std::unique_ptr<crash_tracker> crashes_;
  std::shared_ptr<consumer> consumer_;

  std::unordered_map<const partition_assignment*, std::shared_ptr<partition>> partitions_;
  /// The partitions that have a buffered record, and room for it in their window.
  std::deque<std::shared_ptr<partition>> ready_;
  /// By the exchange's receipt.
  std::unordered_map<std::uint64_t, lease> leases_;
  std::uint64_t receipts_ = 0;

  /// These two cover only the current assignment.
  std::size_t in_flight_ = 0;
  std::shared_ptr<std::atomic<bool>> revocation_ = std::make_shared<std::atomic<bool>>(false);

  /// The partition whose suspect is in flight alone.
  std::shared_ptr<partition> isolated_;
  bool isolates_suspects_ = true;
  bool isolation_timer_armed_ = false;
  net::timer isolation_timer_;

  bool started_ = false;
  bool revoking_ = false;
  bool stopped_ = false;
  net::timer grace_timer_;
  std::optional<promise<void>> waiter_;
};

}  // namespace eddy::kafka
