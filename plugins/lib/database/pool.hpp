#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "core/async/semaphore.hpp"
#include "core/base/usage_counter.hpp"
#include "net/loop/thread_pool.hpp"
#include "plugins/lib/database/fields.hpp"
#include "plugins/lib/database/health.hpp"
#include "plugins/lib/database/session.hpp"

namespace eddy::database {

/// The connections of one component, and the threads that use them. All shards share it.
///
/// A monitor thread makes the first connection, pings an idle database, closes spare connections,
/// and reconnects during an outage. Destruction waits for that thread.
class pool {
 public:
  /// Throws if one of the `init_files` cannot be read.
  pool(const connection_fields& fields, const statement& what, std::size_t size,
       std::shared_ptr<health> status);
  pool(const pool&) = delete;
  pool& operator=(const pool&) = delete;
  ~pool();

  std::size_t size() const { return size_; }
  /// Hold one of these to call `run`.
  semaphore& slots() { return slots_; }
  executor& threads() { return threads_; }

  /// Runs the transactions on one connection, or fails them while the database is down. Blocks.
  void run(std::span<transaction> transactions);

 private:
  struct pooled {
    std::unique_ptr<session> connection;
    instant opened;
    instant last_used;
    usage_counter::reservation counted;
  };

  result<pooled> check_out();
  std::optional<pooled> take_idle();
  result<pooled> open_another();
  void check_in(pooled used);
  result<void> initialise(session& first);
  bool expired(const pooled& one) const;

  void monitor();
  void probe();
  void close_spare();
  void report(const error* failure);

  connection_fields fields_;
  session_settings settings_;
  std::size_t size_;
  std::shared_ptr<health> status_;

  std::mutex init_mutex_;
  /// The scripts that have yet to run.
  std::vector<std::string> init_scripts_;

  usage_counter open_;
  /// After a failed attempt, the pool makes do with the connections it has until then.
  std::atomic<instant> next_growth_{};

  std::mutex mutex_;
  std::condition_variable checked_in_;
  std::condition_variable wake_monitor_;
  bool stopping_ = false;
  /// The most recently used is last, so that spare connections stay unused and are closed.
  std::vector<pooled> idle_;

  semaphore slots_;
  net::thread_pool threads_;
  std::thread monitor_;
};

}  // namespace eddy::database
