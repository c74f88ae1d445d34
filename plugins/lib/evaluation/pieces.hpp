#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <utility>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/message/delivery.hpp"

/// Takes a batch apart, and puts together what becomes of its pieces.
namespace eddy::evaluation {

/// Processes one piece, as a delivery of its own.
using piece_work = std::function<future<result<void>>(delivery& piece)>;

/// Gives `job` the responses that its pieces set, as one.
class response_joiner {
 public:
  explicit response_joiner(delivery& job) : job_{&job} {}

  void take_from(delivery& piece) {
    if (!piece.answer) return;
    if (!std::exchange(answered_, true)) job_->answer.reset();
    extend(job_->answer, std::exchange(piece.answer, std::nullopt));
  }

 private:
  delivery* job_;
  bool answered_ = false;
};

/// Replaces each message of `job` by what `work` makes of it alone, as one batch in the same order.
/// Up to `at_once` are under way together. After a failure, no more are started.
future<result<void>> each_alone(delivery& job, scheduler& loop, piece_work work,
                                std::size_t at_once = 1);

}  // namespace eddy::evaluation
