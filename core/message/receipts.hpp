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
  receipt() = default;
  /// A receipt that `holders` messages share, and that stands for all of `members`.
  receipt(std::vector<std::shared_ptr<receipt>> members, std::size_t holders)
      : members_{std::move(members)}, holders_{holders} {}

  /// Returns the receipt of the child output at `index`, and makes it on first use.
  std::shared_ptr<receipt> branch(std::size_t index);

  bool delivered() const;
  void mark_delivered();

  std::size_t holders() const { return holders_; }

 private:
  std::vector<std::shared_ptr<receipt>> members_;
  std::size_t holders_ = 1;
  mutable std::mutex mutex_;
  bool delivered_ = false;
  std::map<std::size_t, std::shared_ptr<receipt>> branches_;
};

/// The receipts of a delivery's messages. A component that may send the messages again keeps them,
/// and each fan-out below it then skips the branches that already have a message.
///
/// There is one for each message, or none if nobody keeps any. Dropping them is always safe, and
/// can only cause a repeat.
class receipts {
 public:
  receipts() = default;
  /// New receipts for `count` messages.
  explicit receipts(std::size_t count);

  bool empty() const { return all_.empty(); }

  /// Returns the receipts of the messages that processors made from these. `sent` and `made` give
  /// the family of each message, as `lineage` names them. A family shares one receipt.
  receipts traced(std::span<const std::size_t> sent, std::span<const std::size_t> made) const;

  /// As `traced`, for `count` messages that are all one family.
  receipts shared_by(std::size_t count) const;

  /// Returns the receipts of some of the messages. A shared one goes only with all its holders.
  receipts part(std::span<const std::size_t> positions) const;

  /// Returns the receipts of the child output at `index`.
  receipts branch(std::size_t index) const;

  /// Returns the receipts of a nested output.
  receipts at(const branch_path& path) const;

  /// Adds those of `count` more messages.
  void append(const receipts& more, std::size_t count);

  bool all_delivered() const;
  void mark_all_delivered() const;
  /// Marks the receipts that none of the messages at `failed` holds.
  void mark_all_except(std::span<const std::size_t> failed) const;

  receipt& operator[](std::size_t position) const { return *all_[position]; }

 private:
  std::vector<std::shared_ptr<receipt>> all_;
};

}  // namespace eddy
