#include "store/queue_assignments.hpp"

#include <algorithm>

#include "core/base/time.hpp"

namespace eddy::store {

void queue_assignments::recount(const std::vector<journal_queue>& stored) {
  // Another process may have removed a test's queue, and any new queue may then reuse its ID.
  std::erase_if(queues, [&](const auto& known) {
    return known.second.identity.is_test() &&
           std::ranges::find(stored, known.first, &journal_queue::id) == stored.end();
  });
  for (const auto& counted : stored) {
    auto& known = queues[counted.id];
    static_cast<journal_queue&>(known) = counted;
    known.may_have_more = true;
  }
}

void queue_assignments::add(journal::channel_ref chan) {
  for (auto& [id, state] : queues)
    state.awaits_restart &= state.identity.pipeline != chan->identity.pipeline;
  channels.push_back(std::move(chan));
}

void queue_assignments::assign_generation(channel& chan) {
  if (chan.generation != 0) return;
  const auto sibling = std::ranges::find_if(channels, [&](const auto& other) {
    return other->deployment == chan.deployment && other->generation != 0;
  });
  chan.generation = sibling != channels.end() ? (*sibling)->generation : ++last_generation_;
}

void queue_assignments::remove(const channel& chan) {
  const bool will_restart = chan.stopped || (chan.ends_when_empty && !chan.retired);
  for (auto& [id, state] : queues) {
    state.awaits_restart |= will_restart && chan.identity.match_score(state.identity) != 0;
    if (state.reader != &chan) continue;
    state.reader = nullptr;
    state.leased = 0;
  }
  std::erase_if(channels, [&](const auto& other) { return other.get() == &chan; });
}

channel* queue_assignments::owner_of(const queue& state) const {
  channel* best = nullptr;
  std::pair<std::uint64_t, int> best_rank;
  for (const auto& chan : channels) {
    const std::pair rank{chan->generation, chan->identity.match_score(state.identity)};
    if (chan->stopped || rank.first == 0 || rank.second == 0 || rank <= best_rank) continue;
    best = chan.get();
    best_rank = rank;
  }
  return best;
}

bool queue_assignments::is_claimed(const queue& state) const {
  return state.awaits_restart || std::ranges::any_of(channels, [&](auto& chan) {
           return chan->identity.match_score(state.identity) != 0;
         });
}

std::vector<std::int64_t> queue_assignments::finished_test_queues() const {
  std::vector<std::int64_t> left;
  for (const auto& [id, state] : queues) {
    const auto uses = [&stored = state.identity](auto& chan) {
      return chan->identity.match_score(stored) != 0;
    };
    if (state.identity.is_test() && std::ranges::none_of(channels, uses)) left.push_back(id);
  }
  return left;
}

void queue_assignments::hand_over() {
  for (auto& [id, state] : queues) {
    auto* new_reader = owner_of(state);
    if (state.reader != nullptr && state.reader != new_reader) *state.revocation = true;
    const bool vacant = state.reader == nullptr || (*state.revocation && state.leased == 0);
    if (!vacant) continue;
    state.reader = new_reader;
    if (new_reader != nullptr) state.revocation = std::make_shared<std::atomic<bool>>(false);
    state.cursor = 0;
    state.may_have_more = true;
  }
}

void queue_assignments::update_channels(const char* write_blocker) {
  const auto now = unix_milliseconds();
  for (const auto& chan : channels) {
    journal_queue own;
    std::int64_t oldest = now;
    std::int64_t pipeline_bytes = 0;
    for (const auto& [id, state] : queues) {
      if (state.identity.pipeline == chan->identity.pipeline) pipeline_bytes += state.bytes;
      if (state.reader != chan.get()) continue;
      own.due += state.due;
      own.set_aside += state.set_aside;
      own.bytes += state.bytes;
      if (state.due != 0 && state.oldest_ms != 0) oldest = std::min(oldest, state.oldest_ms);
    }
    chan->due_meter.set(own.due);
    chan->set_aside_meter.set(own.set_aside);
    chan->bytes_meter.set(own.bytes);
    chan->age_meter.set((now - oldest) / 1000);
    chan->full_reason = pipeline_bytes >= chan->max_bytes
                            ? "the journal is full: it holds limits.max_journal_bytes"
                            : write_blocker;
  }
}

}  // namespace eddy::store
