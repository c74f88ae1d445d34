#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace eddy {

/// The way to a nested output: the index of the child at each output that has several.
using branch_path = std::vector<std::size_t>;

/// Says whether one output has one message. It owns the receipts of the outputs nested in that one,
/// so a tree of receipts has the shape of the config. Safe from any shard.
class receipt {
 public:
  /// Returns the receipt of the child output at `index`, and makes it on first use.
  std::shared_ptr<receipt> branch(std::size_t index);

  bool delivered() const;
  void mark_delivered();

 private:
  mutable std::mutex mutex_;
  bool delivered_ = false;
  std::map<std::size_t, std::shared_ptr<receipt>> branches_;
};

/// The receipts of a delivery's messages. A component that may send the messages again keeps them,
/// and each fan-out below it then skips the branches that already have a message.
///
/// They are empty if nobody keeps any. Dropping them is always safe, and can only cause a repeat.
class receipts {
 public:
  receipts() = default;
  /// New receipts for `count` messages.
  explicit receipts(std::size_t count);

  bool empty() const { return all_.empty(); }

  /// Whether there is one receipt for each of `count` messages, in their order. If not, the
  /// receipts speak only for the delivery as a whole.
  bool match(std::size_t count) const { return !pooled_ && all_.size() == count; }

  /// Notes that processors have run, so that no receipt belongs to a known message any more.
  void pool() { pooled_ = true; }

  /// Returns the receipts of some of `count` messages. Pooled receipts cannot be divided.
  receipts part(std::span<const std::size_t> positions, std::size_t count) const;

  /// Returns the receipts of the child output at `index`.
  receipts branch(std::size_t index) const;

  /// Returns the receipts of a nested output.
  receipts at(const branch_path& path) const;

  /// Adds those of `count` more messages.
  void append(const receipts& more, std::size_t count);

  bool all_delivered() const;
  void mark_all_delivered() const;

  receipt& operator[](std::size_t position) const { return *all_[position]; }

 private:
  std::vector<std::shared_ptr<receipt>> all_;
  bool pooled_ = false;
};

}  // namespace eddy
