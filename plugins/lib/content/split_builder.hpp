#pragma once

#include <cstddef>

#include "core/base/fair_budget.hpp"
#include "core/message/message.hpp"
#include "formats/records.hpp"

namespace eddy::content {

/// Splits one message into many, within the limits on bodies.
///
/// A few bytes can expand to very many messages. Each message's overhead therefore also counts
/// towards `limits.max_buffered_bytes`, until the request ends.
class split_builder {
 public:
  split_builder(const message& parent, batch& out);

  /// Appends a message for `piece`. Fails if the messages would exceed a limit.
  result<void> add(formats::record piece);

  /// Holds the memory reservation until the request ends. Call this after the last `add`.
  void commit();

 private:
  const message& parent_;
  batch& out_;
  fair_budget::reservation memory_;
  std::size_t body_bytes_ = 0;
  std::size_t all_bytes_ = 0;
};

}  // namespace eddy::content
