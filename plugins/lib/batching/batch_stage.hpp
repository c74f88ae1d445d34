#pragma once

#include <list>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "core/plugin/buffer_stage.hpp"
#include "net/loop/event_loop.hpp"
#include "plugins/lib/batching/combined_entry.hpp"
#include "plugins/lib/batching/downstream.hpp"
#include "plugins/lib/batching/policy.hpp"
#include "plugins/lib/batching/turns.hpp"

namespace eddy::batching {

/// Gathers deliveries into batches, and completes each delivery when its batch completes.
class batch_stage final : public plugin::buffer_stage {
 public:
  explicit batch_stage(batch_policy policy);

  void resolve(const plugin::graph_node& here, plugin::graph_nodes all) const override;
  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override;
  plugin::output_traits traits() const override { return {.once = !downstream_->responds}; }
  std::size_t max_held() const override;

  void open(const plugin::output_host& here) override { host_ = &here; }
  future<outcome> write(delivery job, const plugin::output_host& here) override;
  void flush(bool last) override;
  void drain() override;

 private:
  struct member {
    delivery job;
    promise<outcome> done;
    /// Set if the batch fans out and nobody waits for it.
    std::shared_ptr<member_entry> progress;

    std::uint64_t lane() const { return job.origin->lane; }
  };
  /// A batch that is filling.
  struct pending {
    std::vector<member> members;
    std::size_t count = 0;
    std::size_t bytes = 0;
    std::shared_ptr<net::timer> period;
  };
  /// A batch that has been sent, and has no outcome yet.
  struct sent_batch {
    std::vector<member>* members;
    /// Set once any member is revoked. The other members are then retried in a new batch.
    std::shared_ptr<std::atomic<bool>> revocation;
  };
  /// Deliveries share a batch only if they are retried alike: they have the same sender, and agree
  /// on `parent_recovers`, on retries and on having an order.
  using batch_key = std::tuple<sender, bool, bool, bool>;

  bool ends_batch(const pending& filling, const batch& added) const;
  duration next_period() const;
  void fail_revoked(pending& filling);
  void watch_revocations();
  void dispatch(pending& complete);
  future<outcome> send_alone(delivery job);
  delivery combine(const sent_batch& sent) const;
  bool takes_turns(const member& one) const;
  detached send_in_turns();
  future<void> send(std::vector<member> members);
  detached retry_lane(std::uint64_t lane, std::vector<std::pair<member, outcome>> failed);
  future<void> retry_alone(member one, outcome own);

  batch_policy policy_;
  std::shared_ptr<downstream> downstream_ = std::make_shared<downstream>();
  const plugin::output_host* host_ = nullptr;
  std::map<batch_key, pending> pending_;
  std::list<sent_batch> sent_;
  turns<member> turns_;
  bool sending_in_turns_ = false;
  std::size_t in_flight_ = 0;
  std::shared_ptr<net::timer> revocation_check_;
  bool watching_revocations_ = false;
  bool draining_ = false;
};

}  // namespace eddy::batching
