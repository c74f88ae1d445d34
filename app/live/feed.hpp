#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "app/admin/worker.hpp"
#include "app/live/recording_queue.hpp"
#include "core/value/value.hpp"

namespace eddy::app {

struct live_poll {
  std::string cursor;
  std::string match;
  duration wait{};
  std::size_t limit = 0;
};

/// The live requests of a process, and who watches them. Used only on the control shard.
///
/// Exchanges are observed only while there is a watch, and are rendered only during a poll. So a
/// watcher that stops polling costs nothing once the queue of recordings has filled.
class live_feed : public std::enable_shared_from_this<live_feed> {
 public:
  /// Polls stop waiting once `stopping` returns true.
  live_feed(scheduler& loop, std::function<bool()> stopping);

  /// Returns the reply of `GET /v1/requests/live`. Throws an `admin_error`.
  future<value> poll(live_poll asked);

 private:
  struct watch;

  future<value> start_watch(std::string match, bool replaces_expired);
  void make_room_for_watch();
  void expire_later();
  future<void> render_some();

  scheduler& loop_;
  std::function<bool()> stopping_;
  std::shared_ptr<recording_queue> queue_ = std::make_shared<recording_queue>();
  /// Set while there is a watch, and until the next check for expired ones.
  std::optional<observe::subscription> subscription_;
  /// By ID.
  std::map<std::string, std::shared_ptr<watch>, std::less<>> watches_;
  /// When rendering may go on. `never` while it runs.
  instant next_rendering_;
  admin_worker worker_;
};

}  // namespace eddy::app
