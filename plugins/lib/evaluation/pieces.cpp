#include "plugins/lib/evaluation/pieces.hpp"

#include <algorithm>
#include <iterator>

#include "plugins/lib/evaluation/pacing.hpp"

namespace eddy::evaluation {
namespace {

struct piece_queue {
  std::vector<delivery> pieces;
  std::size_t next = 0;
  result<void> verdict;
  time_slice slice;

  bool has_more() const { return next < pieces.size() && verdict; }

  void note(result<void> ended) {
    if (verdict) verdict = std::move(ended);
  }

  /// It contains exceptions, since all who drain the queue must end before it does.
  future<void> drain(const piece_work& work, scheduler& loop) {
    while (has_more()) {
      auto& piece = pieces[next++];
      try {
        auto processed = co_await work(piece);
        note(std::move(processed));
      } catch (const std::exception& thrown) {
        note(fail(fault::processing, thrown.what()));
      }
      if (has_more() && slice.spent()) co_await take_a_break(loop);
    }
  }

  future<void> take_a_break(scheduler& loop) {
    auto renewed = co_await slice.renew(loop, *pieces.front().origin);
    note(std::move(renewed));
  }
};

}  // namespace

future<result<void>> each_alone(delivery& job, scheduler& loop, piece_work work,
                                std::size_t at_once) {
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
  std::vector<future<void>> draining;
  while (queue.has_more() && draining.size() < at_once) {
    draining.push_back(queue.drain(work, loop));
    if (queue.slice.spent()) co_await queue.take_a_break(loop);
  }
  for (auto& one : draining) co_await one;

  response_joiner responses{job};
  for (auto& piece : queue.pieces) {
    responses.take_from(piece);
    piece.flatten();
    std::ranges::move(piece.messages, std::back_inserter(job.messages));
  }
  co_return queue.verdict;
}

}  // namespace eddy::evaluation
