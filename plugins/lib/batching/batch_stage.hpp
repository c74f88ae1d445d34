#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "core/plugin/buffer_stage.hpp"
#include "net/loop/event_loop.hpp"
#include "plugins/lib/batching/batch_sender.hpp"
#include "plugins/lib/batching/downstream.hpp"
#include "plugins/lib/batching/ordered_batches.hpp"
#include "plugins/lib/batching/policy.hpp"

namespace eddy::batching {

/// Gathers deliveries into batches, and completes each delivery when its batch completes.
class batch_stage final : public plugin::buffer_stage {
 public:
  explicit batch_stage(batch_policy policy);

  void resolve(const plugin::graph_node& here, plugin::graph_nodes all) const override;
  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override;
  plugin::output_traits traits() const override { return {.once = !downstream_->responds}; }
  std::size_t max_held() const override;

  void open(const plugin::output_host& here) override;
  future<outcome> write(delivery job, const plugin::output_host& here) override;
  void flush(bool last) override;
  void drain() override;

 private:
  /// A batch that is filling.
  struct pending {
    batching::members members;
    std::size_t count = 0;
    std::size_t bytes = 0;
    std::shared_ptr<net::timer> period;
  };
  /// Deliveries share a batch only if they are retried alike: they have the same sender, and agree
  /// on `parent_recovers`, on retries, on having an order, on who takes a failure, and on terms.
  using batch_key = std::tuple<sender, bool, bool, bool, failure_owner, enclosing_terms>;

  /// Sends the errored messages on by themselves, and adds the others to a batch.
  future<outcome> write_divided(delivery job, const plugin::output_host& here);
  bool ends_batch(const pending& filling, const batch& added) const;
  duration next_period() const;
  void fail_revoked(pending& filling);
  void watch_revocations();
  void dispatch(pending& complete);
  /// Sends a batch that has no order to keep, and then what is left of it.
  detached send_unordered(members all);
  future<void> retry_alone(member one);

  batch_policy policy_;
  std::shared_ptr<downstream> downstream_ = std::make_shared<downstream>();
  const plugin::output_host* host_ = nullptr;
  std::map<batch_key, pending> pending_;
  std::shared_ptr<batch_sender> sender_;
  std::shared_ptr<ordered_batches> ordered_;
  /// The batches without an order that have no outcome yet.
  std::size_t in_flight_ = 0;
  std::shared_ptr<net::timer> revocation_check_;
  bool watching_revocations_ = false;
  bool draining_ = false;
};

}  // namespace eddy::batching
