#pragma once

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/delivery.hpp"
#include "core/future.hpp"

namespace eddy::support {

/// Runs a processor, or a list of them, on `some` messages that were taken out of `job`, and
/// appends what becomes of them. A response that it sets is the job's.
template <class Processor>
future<result<void>> process_into(delivery& job, batch some, Processor& step) {
  delivery part{job.origin, std::move(some), std::exchange(job.answer, std::nullopt)};
  auto processed = co_await step.process(part);
  job.answer = std::move(part.answer);
  part.flatten();
  std::ranges::move(part.messages, std::back_inserter(job.messages));
  co_return processed;
}

}  // namespace eddy::support
