#pragma once

#include <memory>
#include <mutex>

#include "core/message/backlog_entry.hpp"
#include "plugins/lib/journal/progress.hpp"

namespace eddy::journal {

/// Remembers which outputs have a delivery's messages, so that only the others get them when they
/// are sent again. It serves a member of a batch, and a record that its input may set aside.
class progress_entry final : public backlog_entry {
 public:
  /// Calls are passed on to `outer`, the entry that the messages had before. It may be null.
  explicit progress_entry(std::shared_ptr<backlog_entry> outer);

  bool may_wait(const retry_notice& notice) override;
  void failed_collectively() override;
  void destination_returned() override;
  bool take_if_delivered(const plugin::provenance& output, const message& one) override;
  void record_delivered(const plugin::provenance& output, batch&& messages) override;

  /// Call it before all the messages are sent again.
  void restart();

  /// Returns what the outputs have, and records no more. If the messages' own exchange has this
  /// entry, they keep each other alive until then.
  progress conclude();

 private:
  std::shared_ptr<backlog_entry> outer_;
  std::mutex mutex_;
  progress progress_;
  bool concluded_ = false;
};

}  // namespace eddy::journal
