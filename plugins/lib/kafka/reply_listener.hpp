#pragma once

#include <map>

#include "net/loop/event_loop.hpp"
#include "plugins/lib/kafka/consumer.hpp"

namespace eddy::kafka {

/// Reads all of a reply topic, in no group, and picks out the replies that are awaited here.
class reply_listener {
 public:
  /// Sets `listening` once no reply can be missed. Throws std::runtime_error if librdkafka refuses
  /// the properties.
  reply_listener(named_values properties, const std::string& topic, const plugin::host& here,
                 std::shared_ptr<std::atomic<bool>> listening);

  /// The first reply with this ID. It fails at `deadline`, or when `origin` is abandoned.
  future<result<fetched_record>> expect(const std::string& correlation_id,
                                        std::shared_ptr<const exchange> origin, instant deadline);

  /// Ends the wait, if it has not ended.
  void give_up(const std::string& correlation_id, error cause);

 private:
  struct awaited {
    std::shared_ptr<const exchange> origin;
    instant deadline;
    promise<result<fetched_record>> done;
  };

  void on_fetched(std::vector<fetched_record> replies);
  void sweep();
  /// False if nothing waits under that ID.
  bool settle(std::string_view correlation_id, result<fetched_record> ending);

  metrics::meter awaited_meter_;
  metrics::meter ignored_meter_;
  std::map<std::string, awaited, std::less<>> awaited_;
  net::timer sweeper_;
  std::shared_ptr<consumer> consumer_;
};

}  // namespace eddy::kafka
