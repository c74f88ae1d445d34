#pragma once

#include <map>

#include "net/loop/event_loop.hpp"
#include "plugins/lib/kafka/consumer.hpp"

namespace eddy::kafka {

/// Matches replies to waiting requests by correlation ID. It reads every partition of the reply
/// topic without a group, and ignores the replies meant for other processes.
class reply_listener {
 public:
  /// Sets `listening` once no reply can be missed. Throws std::runtime_error if librdkafka refuses
  /// the properties.
  reply_listener(named_values properties, const std::string& topic, const plugin::host& here,
                 std::shared_ptr<std::atomic<bool>> listening);

  /// Returns the first reply with this ID. Fails at `deadline`, or when `origin` is abandoned.
  future<result<fetched_record>> expect(const std::string& correlation_id,
                                        std::shared_ptr<const exchange> origin, instant deadline);

  /// Fails the wait for this ID with `cause`, unless the wait has already ended.
  void cancel(const std::string& correlation_id, error cause);

 private:
  struct awaited {
    std::shared_ptr<const exchange> origin;
    instant deadline;
    promise<result<fetched_record>> done;
  };

  void on_fetched(std::vector<fetched_record> replies);
  /// Fails the waits that have timed out or been abandoned.
  void sweep();
  /// Resolves the wait for this ID. Returns false if there is no such wait.
  bool complete(std::string_view correlation_id, result<fetched_record> reply);

  metrics::meter awaited_meter_;
  metrics::meter ignored_meter_;
  std::map<std::string, awaited, std::less<>> awaited_;
  net::timer sweeper_;
  std::shared_ptr<consumer> consumer_;
};

}  // namespace eddy::kafka
