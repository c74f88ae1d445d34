#include "plugins/lib/evaluation/pieces.hpp"

#include <algorithm>
#include <iterator>

#include "plugins/lib/evaluation/pacing.hpp"

namespace eddy::evaluation {
namespace {

struct piece_queue {
  std::vector<delivery> pieces;
  std::size_t next = 0;
  result<void> status;
  time_slice slice;

  bool has_more() const { return next < pieces.size() && status; }

  void keep_first_failure(result<void> ended) {
    if (status) status = std::move(ended);
  }

  /// Processes pieces until none is left. It catches exceptions, because the queue must outlive
  /// every call of `run`.
  future<void> run(const piece_work& work, scheduler& loop) {
    while (has_more()) {
      auto& piece = pieces[next++];
      try {
        auto processed = co_await work(piece);
        keep_first_failure(std::move(processed));
      } catch (const std::exception& thrown) {
        keep_first_failure(fail(fault::processing, thrown.what()));
      }
      if (has_more() && slice.spent()) co_await yield_to_loop(loop);
    }
  }

  future<void> yield_to_loop(scheduler& loop) {
    auto renewed = co_await slice.renew(loop, *pieces.front().origin);
    keep_first_failure(std::move(renewed));
  }
};

}  // namespace

future<result<void>> process_individually(delivery& job, scheduler& loop, piece_work work,
                                          std::size_t concurrency) {
  if (job.messages.size() == 1) {
    auto processed = co_await work(job);
    job.flatten();
    co_return processed;
  }
  piece_queue queue;
  queue.pieces.reserve(job.messages.size());
  for (auto& one : std::exchange(job.messages, {})) {
    queue.pieces.emplace_back(delivery{job.origin}).messages.push_back(std::move(one));
  }
  std::vector<future<void>> running;
  while (queue.has_more() && running.size() < concurrency) {
    running.push_back(queue.run(work, loop));
    if (queue.slice.spent()) co_await queue.yield_to_loop(loop);
  }
  for (auto& one : running) co_await one;

  response_joiner responses{job};
  for (auto& piece : queue.pieces) {
    responses.take_from(piece);
    piece.flatten();
    std::ranges::move(piece.messages, std::back_inserter(job.messages));
  }
  co_return queue.status;
}

}  // namespace eddy::evaluation
