#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "core/message/backlog_entry.hpp"
#include "core/message/delivery.hpp"
#include "plugins/lib/journal/progress.hpp"

namespace eddy::batching {

/// Stands for the backlog entry of one member of a batch that fans out. It remembers which outputs
/// have the member's messages, so that only the others get them when the member is sent alone.
class member_entry final : public backlog_entry {
 public:
  /// `stored` is null if the member comes from no backlog.
  explicit member_entry(std::shared_ptr<backlog_entry> stored);

  bool may_wait(const retry_notice& notice) override;
  void destination_returned() override;
  bool take_if_delivered(const plugin::provenance& output, const message& one) override;
  void record_delivered(const plugin::provenance& output, batch&& messages) override;

  /// Call it before all the member's messages are sent again.
  void restart();

 private:
  std::shared_ptr<backlog_entry> stored_;
  std::mutex mutex_;
  journal::progress progress_{{}};
};

/// Stands for the backlog entries of all the members of a batch.
class combined_entry final : public backlog_entry {
 public:
  /// An ordered batch can be taken apart only if later batches wait for their turn.
  combined_entry(bool has_order, bool takes_turns)
      : backlog_entry{has_order}, takes_turns_{takes_turns} {}

  /// Adds a member's entry.
  void add(std::shared_ptr<backlog_entry> entry) { members_.push_back(std::move(entry)); }
  /// As `add`, and passes on to the entry which outputs have these messages.
  void add(const std::shared_ptr<backlog_entry>& entry, const batch& messages);

  bool may_wait(const retry_notice& notice) override;
  void destination_returned() override;
  bool take_if_delivered(const plugin::provenance& output, const message& one) override;
  void record_delivered(const plugin::provenance& output, batch&& messages) override;

 private:
  backlog_entry* owner_of(const message& one) const;

  bool takes_turns_;
  std::vector<std::shared_ptr<backlog_entry>> members_;
  /// By request ID, which processors keep. Null if several members have messages of that request.
  std::map<std::pair<std::uint64_t, std::uint64_t>, backlog_entry*> owners_;
};

}  // namespace eddy::batching
