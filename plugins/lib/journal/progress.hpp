#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/message/message.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::journal {

/// Records which outputs have which of an entry's messages, so that a later delivery of the entry
/// repeats only what failed.
///
/// It holds a digest of the output's config and of the message as that output got it. If either
/// differs next time, the message is sent again, so a change can cause a repeat but never a loss.
/// An entry that was a dead letter has one message, and starts with digests of outputs alone.
class progress {
 public:
  progress() = default;

  /// `stored` is what `encode` returned for the entry before.
  explicit progress(std::string stored);

  /// Whether an earlier delivery got `one` to the output. Each record is used only once.
  bool take(const plugin::provenance& output, const message& one);

  void add(const plugin::provenance& output, batch&& messages);

  /// Returns the number of records.
  std::size_t size() const;

  /// Whether `encode` would take long enough to hold up a shard.
  bool heavy() const;

  std::string encode() const;

 private:
  std::string stored_;
  std::multiset<std::string> unused_;
  /// Most entries are delivered whole, so digests are made only when they are needed.
  std::vector<std::pair<const plugin::provenance*, batch>> added_;
};

}  // namespace eddy::journal
