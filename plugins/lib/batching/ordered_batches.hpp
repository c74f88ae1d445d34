#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "plugins/lib/batching/batch_sender.hpp"

namespace eddy::batching {

/// Sends the batches of messages that have an order, so that a failure holds only its own lane.
///
/// All lanes share one queue of batches. When a batch has to be taken apart, the queue recalls
/// every batch that it has sent. Each lane of the failed batch then gets a queue of its own, which
/// starts with that batch's members, one by one. The lane's later messages follow through that
/// queue until it is empty.
class ordered_batches {
 public:
  ordered_batches(batch_sender& sender, bool takes_turns, scheduler& loop)
      : sender_{sender}, takes_turns_{takes_turns}, loop_{loop} {}

  void add(members next);

  /// Whether the shared queue waits for an outcome.
  bool busy() const { return shared_.in_flight != 0; }

 private:
  struct step {
    members all;
    /// Whether its one member is sent on its own terms, and not as a batch.
    bool alone = false;
  };

  struct queue {
    /// Unset for the shared queue.
    std::optional<std::uint64_t> lane;
    std::deque<step> waiting;
    std::size_t in_flight = 0;
    std::shared_ptr<recall> control = std::make_shared<recall>();
    /// What has come back since the recall, in the order of sending.
    std::map<std::uint64_t, batch_sender::remainder> returned;
    /// The lane of the first member since the queue was last idle.
    std::optional<std::uint64_t> first_lane;
    /// Set by a Retry-After.
    instant resume_at{};
    bool pausing = false;
    bool advancing = false;
  };

  /// Starts what may start. Forgets a lane's queue once it is idle.
  void advance(queue& own);
  bool may_send(const queue& own) const;
  detached send(queue& own, step next);
  detached wait_to_resume(queue& own);
  /// Moves the members of the lanes that have their own queue there.
  void divert(members& all);
  /// Puts what has come back in front of what waits.
  void requeue(queue& own);

  batch_sender& sender_;
  /// Whether a batch must wait for the outcome of the one before.
  bool takes_turns_;
  scheduler& loop_;
  std::uint64_t steps_sent_ = 0;
  queue shared_;
  std::map<std::uint64_t, queue> by_lane_;
};

}  // namespace eddy::batching
