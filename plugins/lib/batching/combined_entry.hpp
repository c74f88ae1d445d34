#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "core/message/backlog_entry.hpp"
#include "core/message/delivery.hpp"

namespace eddy::batching {

/// Lets a batch stage take back the batches that it has sent. Batches that must keep their order
/// share one, so that none can pass another that is taken back.
struct recall {
  /// The batches' `exchange::revocation`.
  std::atomic<bool> requested = false;
  /// Whether messages of several lanes are in the batches, or wait behind them.
  std::atomic<bool> holds_several_lanes = false;
};

/// Stands for the backlog entries of all the members of a batch. A batch that keeps failing may
/// hold one bad message, so this entry asks for it back, to be taken apart.
class combined_entry final : public backlog_entry {
 public:
  /// `takes_turns` says that no later batch is sent before this one has ended.
  combined_entry(bool has_order, bool takes_turns, std::shared_ptr<recall> control)
      : backlog_entry{has_order}, takes_turns_{takes_turns}, recall_{std::move(control)} {}

  /// Adds a member's entry.
  void add(std::shared_ptr<backlog_entry> entry) { members_.push_back(std::move(entry)); }

  /// As `add`, and passes on to the entry which outputs have these messages.
  void add(const std::shared_ptr<backlog_entry>& entry, const batch& messages);

  bool may_wait(const retry_notice& notice) override;
  void failed_collectively() override;
  void destination_returned() override;
  bool take_if_delivered(const plugin::provenance& output, const message& one) override;
  void record_delivered(const plugin::provenance& output, batch&& messages) override;

  /// Whether this batch's failures are why the batches were recalled.
  bool caused_recall() const { return caused_recall_; }

 private:
  using request_key = std::pair<std::uint64_t, std::uint64_t>;

  backlog_entry* owner_of(const message& one) const;

  bool takes_turns_;
  std::shared_ptr<recall> recall_;
  std::atomic<bool> caused_recall_ = false;
  std::vector<std::shared_ptr<backlog_entry>> members_;
  /// By request ID, which processors keep. Null if several members have messages of that request.
  std::map<request_key, backlog_entry*> owners_;
  /// For those requests: by each message's serial too, which only a later split changes.
  std::map<std::pair<request_key, std::uint64_t>, backlog_entry*> by_serial_;
};

}  // namespace eddy::batching
