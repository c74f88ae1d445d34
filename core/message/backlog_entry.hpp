#pragma once

#include "core/base/error.hpp"
#include "core/base/time.hpp"
#include "core/message/message.hpp"

namespace eddy {

namespace plugin {
struct provenance;
}  // namespace plugin

/// Describes a wait for a retry that is about to begin.
struct retry_notice {
  const error& cause;
  /// How often this component has tried the messages. Zero if they wait for a destination that is
  /// down.
  unsigned attempts = 0;
  /// The retry starts no sooner than this.
  instant next_try;
  /// Whether the output would fail every message now.
  bool output_down = false;
  /// Whether the messages are needed to find out when their destination returns.
  bool needed_as_probe = false;
};

/// Links a delivery to the backlog that stores its messages. Any shard may call it.
///
/// This base class stands for messages that are stored nowhere, and so must wait where they are.
class backlog_entry {
 public:
  explicit backlog_entry(bool has_order) : ordered_{has_order} {}
  backlog_entry(const backlog_entry&) = delete;
  backlog_entry& operator=(const backlog_entry&) = delete;
  virtual ~backlog_entry() = default;

  /// Whether later messages of the lane must wait while these back off.
  bool ordered() const { return ordered_; }

  /// Called before each wait for a retry. Returns false if the messages may not wait in memory.
  /// Their delivery then ends as `deferred`, and the backlog sends them again later.
  virtual bool may_wait(const retry_notice& /*notice*/) { return true; }

  /// Called when a batch has failed as a whole, before any later delivery of its lane starts.
  virtual void failed_collectively() {}

  /// Tells the backlog that a destination accepts messages again.
  virtual void destination_returned() {}

  /// Whether an earlier delivery of this entry got `one` to the output.
  virtual bool take_if_delivered(const plugin::provenance& /*output*/, const message& /*one*/) {
    return false;
  }

  /// Notes that the output has these messages, in case the rest of the entry fails.
  virtual void record_delivered(const plugin::provenance& /*output*/, batch&& /*messages*/) {}

 private:
  bool ordered_;
};

}  // namespace eddy
