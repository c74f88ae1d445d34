#pragma once

#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "bloblang/execution.hpp"

namespace eddy::bloblang {

/// Keeps the results of queries that are the same for every message of a batch, such as
/// `json("n").from_all().sum()`. Without it, each message would read the whole batch again.
///
/// Create one around a loop that evaluates each message of a batch, and that does not change what
/// its queries read. It is found through a thread-local pointer, so it must not live across a
/// `co_await`.
class batch_memo {
  struct entry {
    std::vector<outcome> variables;
    outcome answer;
    execution::reads read;
  };

 public:
  struct results {
    /// By query and batch.
    std::map<std::pair<const expression*, const message*>, entry> entries;
    /// Several threads may evaluate the messages of one batch, and a query may hold another.
    std::recursive_mutex mutex;
  };

  /// A loop that suspends between its messages keeps the results itself, and passes them as `kept`.
  explicit batch_memo(results* kept = nullptr)
      : outer_{std::exchange(current, this)}, known_{kept != nullptr ? *kept : own_} {}
  batch_memo(const batch_memo&) = delete;
  batch_memo& operator=(const batch_memo&) = delete;
  ~batch_memo() { current = outer_; }

  /// Wraps a query whose result depends only on the batch and on the variables in these slots.
  static expression_ptr remembering(expression_ptr query, std::vector<std::size_t> variables);

 private:
  outcome evaluate(const expression& query, const std::vector<std::size_t>& variables,
                   const scope& where);

  static constinit inline thread_local batch_memo* current = nullptr;

  batch_memo* outer_;
  results own_;
  results& known_;
};

}  // namespace eddy::bloblang
