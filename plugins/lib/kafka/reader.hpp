#pragma once

#include <deque>
#include <unordered_map>

#include "net/loop/event_loop.hpp"
#include "plugins/lib/kafka/consumer.hpp"

namespace eddy::kafka {

struct reader_limits {
  /// What one partition may have between its first unfinished record and its last one read.
  std::size_t records = 0;
  std::size_t bytes = 0;
  /// How long a rebalance waits for recalled records that an output has already begun to send.
  duration patience{};
};

/// Hands out a consumer's records, each partition's in order and the partitions in turn, and stores
/// the offset below which all are finished.
class reader {
 public:
  /// Throws std::runtime_error if librdkafka refuses the settings.
  reader(consumer_settings settings, reader_limits limits, const plugin::host& here);

  /// The next record, or null after `stop`. It sets the lane, receipt and recall of `origin`.
  future<const fetched_record*> next(exchange& origin);

  /// That of an exchange that has not been finished.
  const fetched_record& record_of(const exchange& origin) const;

  /// Only a recalled record may not be `done`. It is left to whoever reads its partition next.
  void finish(const exchange& origin, bool done);

  void stop();
  future<void> close() { return consumer_->close(); }

 private:
  struct entry {
    fetched_record record;
    bool done = false;
  };

  struct partition {
    std::shared_ptr<partition_assignment> claimed;
    std::uint64_t lane = 0;
    std::deque<fetched_record> waiting;
    /// From the first that is not done to the last that was handed out.
    std::deque<entry> open;
    /// Where to go on from, once all that was fetched is done.
    std::int64_t next_offset = 0;
    std::size_t open_bytes = 0;
    bool has_turn = false;
    bool released = false;
  };

  struct lease {
    std::shared_ptr<partition> from;
    entry* lent = nullptr;
  };

  void on_fetched(std::vector<fetched_record> records);
  void on_skipped(const std::shared_ptr<partition_assignment>& claimed, std::int64_t offset);
  void on_assigned(std::size_t partitions);
  void on_revoked(bool lost);
  void on_time_up();
  bool draining() const { return stopped_ || revoking_; }
  const std::shared_ptr<partition>& partition_of(
      const std::shared_ptr<partition_assignment>& claimed);
  void offer_turn(const std::shared_ptr<partition>& in);
  entry& take(partition& in);
  void advance(partition& in);
  void store_position(const partition& in);
  void release();
  void wake();

  plugin::host host_;
  reader_limits limits_;
  metrics::meter assigned_meter_;
  std::shared_ptr<consumer> consumer_;

  std::unordered_map<const partition_assignment*, std::shared_ptr<partition>> partitions_;
  /// Those that have a record to hand out, and room for it.
  std::deque<std::shared_ptr<partition>> turns_;
  std::unordered_map<std::uint64_t, lease> leases_;
  std::uint64_t receipts_ = 0;

  /// These two are about the present assignment.
  std::size_t in_flight_ = 0;
  std::shared_ptr<std::atomic<bool>> revocation_ = std::make_shared<std::atomic<bool>>(false);

  bool revoking_ = false;
  bool stopped_ = false;
  net::timer grace_;
  std::optional<promise<void>> sleeper_;
};

}  // namespace eddy::kafka
