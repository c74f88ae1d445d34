#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/message/message.hpp"

namespace eddy {

/// Traces the messages that processors make back to those that were sent, so that the sender learns
/// which of its own failed.
///
/// A sent message and all that is made from it are a *family*, and share an outcome. A processor
/// that works on a whole batch joins the families in that batch. A family is named by the position
/// of one of its sent messages.
class lineage {
 public:
  /// Makes each message a family of its own.
  explicit lineage(batch& sent);

  void join(const batch& messages);
  void join_all();

  /// Writes its family's name into each of `made`, and returns the family of each sent message.
  std::vector<std::size_t> resolve(std::vector<batch>& made);

 private:
  bool knows(const message& one) const { return one.family < parents_.size(); }
  std::uint32_t name_of(std::uint32_t position);

  /// A disjoint-set forest over the sent messages.
  std::vector<std::uint32_t> parents_;
};

}  // namespace eddy
