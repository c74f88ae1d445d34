#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "core/message/delivery.hpp"

namespace eddy {

/// Indexes into a batch, in rising order.
using positions = std::vector<std::size_t>;

positions positions_from(std::size_t first, std::size_t count);

/// Returns the positions of the messages that pass `test`, and those of the others.
std::pair<positions, positions> partition(const batch& messages,
                                          const std::function<bool(const message&)>& test);

/// Returns a copy of `job` that has only the messages at `wanted`.
delivery part_of(const delivery& job, const positions& wanted);

/// The latest result of each message of a batch, across attempts that each send a part of it.
class batch_results {
 public:
  explicit batch_results(std::size_t count) : count_{count} {}

  positions all() const { return positions_from(0, count_); }

  /// Records how an attempt to send the messages at `sent` ended.
  void record(const positions& sent, const outcome& ended);

  /// Returns why a message failed, or null if it has not.
  const error* failure(std::size_t position) const {
    return failures_.empty() ? nullptr : failures_[position].get();
  }

  /// Returns those of `among` that failed. If there is a `test`, their error must pass it.
  positions failed(const positions& among,
                   const std::function<bool(const error&)>& test = {}) const;

  /// Splits `among` into the runs of messages that share one failure.
  std::vector<positions> by_failure(const positions& among) const;

  /// Returns the outcome of the whole batch, with the failure that most needs attention.
  outcome total(std::optional<response> answer = std::nullopt) const;

 private:
  std::size_t count_;
  /// Empty until a message fails.
  message_failures failures_;
};

}  // namespace eddy
