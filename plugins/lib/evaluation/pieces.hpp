#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <utility>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/message/delivery.hpp"

/// Splits a batch into pieces that are processed separately, and merges their results.
namespace eddy::evaluation {

/// Processes one piece, as a delivery of its own.
using piece_work = std::function<future<result<void>>(delivery& piece)>;

/// Merges the responses that the pieces set into one, which replaces the response of `job`.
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

/// Runs `work` on each message of `job` separately, and joins the results into one batch in the
/// same order. Up to `concurrency` messages are in flight together. After a failure, no more are
/// started.
future<result<void>> process_individually(delivery& job, scheduler& loop, piece_work work,
                                          std::size_t concurrency = 1);

}  // namespace eddy::evaluation
