#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/message/delivery.hpp"
#include "plugins/lib/database/fields.hpp"
#include "plugins/lib/database/session.hpp"

namespace eddy::database {

/// The work for one delivery.
struct request {
  const delivery* job = nullptr;
  /// Whether its messages are committed together, or not at all.
  bool atomic = false;
  /// One for each message. Its `rows` hold the error if it failed.
  std::vector<query> queries;

  void fail_all(const error& cause);
};

using transaction_runner = std::function<void(std::span<transaction>)>;

/// Evaluates the arguments of each message, and runs its query. Blocks.
///
/// If a shared transaction fails because of a row, each half is tried again, until the row is
/// alone. After a temporary failure, nothing later is tried, which keeps the order.
void run_group(std::span<request* const> group, const statement& what,
               const transaction_runner& run);

}  // namespace eddy::database
