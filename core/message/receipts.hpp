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
  /// The receipt of a family of `size` messages. It stands for all of `members`.
  receipt(std::vector<std::shared_ptr<receipt>> members, std::size_t size)
      : members_{std::move(members)}, missing_{size}, size_{size} {}
  /// The receipt of one message of a family.
  explicit receipt(std::shared_ptr<receipt> family) : members_{std::move(family)} {}

  /// Returns the receipt of the child output at `index`, and makes it on first use.
  std::shared_ptr<receipt> branch(std::size_t index);

  bool delivered() const;
  /// A family is delivered once this has been called for each of its messages.
  void mark_delivered();

 private:
  mutable std::mutex mutex_;
  /// The receipts that are marked along with this one.
  std::vector<std::shared_ptr<receipt>> members_;
  std::size_t missing_ = 1;
  std::size_t size_ = 1;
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
  /// the family of each message, as `lineage` names them.
  receipts traced(std::span<const std::size_t> sent, std::span<const std::size_t> made) const;

  /// As `traced`, for `count` messages that are all one family.
  receipts shared_by(std::size_t count) const;

  /// Returns the receipts of some of the messages.
  receipts part(std::span<const std::size_t> positions) const;

  /// Returns the receipts of the child output at `index`.
  receipts branch(std::size_t index) const;

  /// Returns the receipts of a nested output.
  receipts at(const branch_path& path) const;

  /// Adds those of `count` more messages.
  void append(const receipts& more, std::size_t count);

  bool all_delivered() const;

  receipt& operator[](std::size_t position) const { return *all_[position]; }

 private:
  std::vector<std::shared_ptr<receipt>> all_;
};

}  // namespace eddy
