#include "store/queue_assignments.hpp"

#include <algorithm>
#include <array>

#include "core/base/time.hpp"

namespace eddy::store {
namespace {

/// Returns true if `chan` may read entries of this identity, and ranks above `best`.
bool outranks(const channel& chan, const channel* best, const queue_identity& stored) {
  const auto rank = [&](const channel& one) {
    return std::pair{one.generation, one.identity.match_score(stored)};
  };
  const auto own = rank(chan);
  return !chan.stopped && own.first != 0 && own.second != 0 &&
         (best == nullptr || own > rank(*best));
}

/// Lets a full journal grow, so that one backlog stops no other.
struct reserve {
  /// It is for the components that hold less than this fraction of the limit.
  std::int64_t backlog_fraction;
  /// It ends when the total is this fraction over the limit.
  std::int64_t size_fraction;

  /// Returns the largest limit whose reserve `bytes` would use up.
  std::int64_t limit_overrun_by(std::int64_t bytes) const {
    return bytes - bytes / (size_fraction + 1);
  }
};

/// A few more backlogs use up the first. The second is left for those that still drain.
constexpr std::array reserves{reserve{16, 8}, reserve{128, 2}};

}  // namespace

queue_assignments::queue& queue_assignments::find_or_add(std::int64_t id,
                                                         const queue_identity& identity) {
  const auto [found, added] = queues.try_emplace(id);
  auto& state = found->second;
  if (!added) return state;
  state.id = id;
  state.identity = identity;
  for (const auto& [limit, chan] : pipelines_[identity.pipeline].channels) {
    if (chan->identity.match_score(identity) != 0) ++state.matches;
  }
  choose_owner(state);
  return state;
}

void queue_assignments::set_totals(queue& state, const queue_totals& totals) {
  auto& own = pipelines_[state.identity.pipeline];
  const auto before = std::exchange(own.bytes, own.bytes + totals.bytes - state.bytes);
  if (state.due == 0) state.oldest_ms = unix_milliseconds();
  static_cast<queue_totals&>(state) = totals;
  touch(state.id);
  const auto [less, more] = std::minmax(before, own.bytes);
  // Only the channels whose limit, half of it, or a reserve was crossed change.
  const auto update_between = [&](std::int64_t from, std::int64_t to) {
    const auto end = own.channels.upper_bound(to);
    for (auto one = own.channels.upper_bound(from); one != end; ++one) {
      update_full_reason(*one->second, own);
    }
  };
  update_between(less, more);
  update_between(2 * less, 2 * more);
  for (const auto& one : reserves)
    update_between(one.limit_overrun_by(less), one.limit_overrun_by(more));
}

void queue_assignments::recount(const std::vector<journal_queue>& stored) {
  // A queue may be gone, as a test's is after its run, and any new queue may then reuse its ID.
  std::set<std::int64_t> gone;
  for (const auto& [id, state] : queues) gone.insert(id);
  for (const auto& counted : stored) {
    const auto known = queues.find(counted.id);
    if (known != queues.end() && known->second.identity.is_same(counted.identity)) {
      gone.erase(counted.id);
    }
  }
  for (const auto id : gone) erase(id);
  for (const auto& counted : stored) {
    auto& known = find_or_add(counted.id, counted.identity);
    set_totals(known, counted);
    known.claimed = counted.claimed;
    known.may_have_more = true;
  }
}

void queue_assignments::erase(std::int64_t id) {
  auto& state = queues.at(id);
  set_totals(state, {});
  set_channels(state, nullptr, nullptr);
  for (const auto& [limit, chan] : pipelines_[state.identity.pipeline].channels) {
    if (chan->queue == id) chan->queue.reset();
  }
  changed_.erase(id);
  queues.erase(id);
}

void queue_assignments::add(journal::channel_ref chan) {
  for (auto& [id, state] : queues) {
    state.awaits_restart &= state.identity.pipeline != chan->identity.pipeline;
    if (chan->identity.match_score(state.identity) != 0) ++state.matches;
  }
  auto& own = pipelines_[chan->identity.pipeline];
  update_full_reason(*chan, own);
  const auto limit = chan->max_bytes;
  own.channels.emplace(limit, std::move(chan));
}

void queue_assignments::assign_generation(channel& chan) {
  if (chan.generation != 0) return;
  for (const auto& [limit, other] : pipelines_[chan.identity.pipeline].channels) {
    if (other->deployment != chan.deployment) continue;
    chan.generation = std::max(chan.generation, other->generation);
  }
  if (chan.generation == 0) chan.generation = ++last_generation_;
  for (auto& [id, state] : queues) {
    if (outranks(chan, state.owner, state.identity)) set_channels(state, &chan, state.reader);
  }
  outdated_.insert(&chan);
}

void queue_assignments::stop(channel& chan) {
  chan.stopped = true;
  for (const auto id : std::set{chan.queues}) choose_owner(queues.at(id));
}

void queue_assignments::remove(channel& chan) {
  auto& channels = pipelines_[chan.identity.pipeline].channels;
  const auto found =
      std::ranges::find_if(channels, [&](const auto& one) { return one.second.get() == &chan; });
  if (found == channels.end()) return;
  const auto kept_alive = channels.extract(found);
  const bool will_restart = chan.stopped || (chan.ends_when_empty && !chan.retired);
  for (auto& [id, state] : queues) {
    if (chan.identity.match_score(state.identity) == 0) continue;
    --state.matches;
    state.awaits_restart |= will_restart;
    if (state.reader == &chan) {
      state.leases.clear();
      set_channels(state, state.owner, nullptr);
    }
    if (state.owner == &chan) choose_owner(state);
  }
  outdated_.erase(&chan);
}

void queue_assignments::choose_owner(queue& state) {
  channel* best = nullptr;
  for (const auto& [limit, chan] : pipelines_[state.identity.pipeline].channels) {
    if (outranks(*chan, best, state.identity)) best = chan.get();
  }
  set_channels(state, best, state.reader);
}

void queue_assignments::set_channels(queue& state, channel* owner, channel* reader) {
  for (auto* old : {std::exchange(state.owner, owner), std::exchange(state.reader, reader)}) {
    if (old == nullptr) continue;
    old->queues.erase(state.id);
    outdated_.insert(old);
  }
  for (auto* now : {owner, reader}) {
    if (now != nullptr) now->queues.insert(state.id);
  }
  touch(state.id);
}

std::vector<std::int64_t> queue_assignments::finished_test_queues() const {
  std::vector<std::int64_t> left;
  for (const auto& [id, state] : queues) {
    if (state.matches == 0 && state.identity.is_test()) left.push_back(id);
  }
  return left;
}

void queue_assignments::hand_over(queue& state) {
  if (state.reader == state.owner && !state.revoked) return;
  if (!std::exchange(state.revoked, true)) {
    for (const auto& [id, revocation] : state.leases) *revocation = true;
  }
  if (!state.leases.empty()) return;
  set_channels(state, state.owner, state.owner);
  state.revoked = false;
  state.cursor = 0;
  state.may_have_more = true;
}

void queue_assignments::settle(std::set<channel*>& affected) {
  for (const auto id : changed_) {
    const auto found = queues.find(id);
    if (found == queues.end()) continue;
    hand_over(found->second);
    if (found->second.reader != nullptr) outdated_.insert(found->second.reader);
  }
  changed_.clear();
  for (auto* chan : std::exchange(outdated_, {})) {
    update_meters(*chan);
    update_full_reason(*chan, pipelines_[chan->identity.pipeline]);
    affected.insert(chan);
  }
}

void queue_assignments::update_meters(const channel& chan) {
  const auto now = unix_milliseconds();
  queue_totals own;
  auto oldest = now;
  for (const auto id : chan.queues) {
    auto& state = queues.at(id);
    if (state.reader != &chan) continue;
    own.due += state.due;
    own.set_aside += state.set_aside;
    own.bytes += state.bytes;
    if (state.due != 0 && state.oldest_ms != 0) oldest = std::min(oldest, state.oldest_ms);
    chan.lost_meter.add(std::exchange(state.lost, 0));
  }
  chan.due_meter.set(own.due);
  chan.set_aside_meter.set(own.set_aside);
  chan.bytes_meter.set(own.bytes);
  chan.age_meter.set((now - oldest) / 1000);
}

void queue_assignments::set_write_blocker(const char* reason) {
  if (std::exchange(write_blocker_, reason) == reason) return;
  for (const auto& [name, own] : pipelines_) {
    for (const auto& [limit, chan] : own.channels) update_full_reason(*chan, own);
  }
}

bool queue_assignments::may_use_reserve(const channel& chan, const pipeline& own) const {
  // A channel that is not reading has no queues to measure its backlog by.
  if (chan.generation == 0 || chan.stopped) return false;
  std::int64_t backlog = 0;
  for (const auto id : chan.queues) backlog += queues.at(id).bytes;
  return backlog == 0 || std::ranges::any_of(reserves, [&](const reserve& one) {
           return backlog < chan.max_bytes / one.backlog_fraction &&
                  one.limit_overrun_by(own.bytes) < chan.max_bytes;
         });
}

void queue_assignments::update_full_reason(channel& chan, const pipeline& own) const {
  chan.half_full = 2 * own.bytes >= chan.max_bytes;
  chan.full_reason = own.bytes >= chan.max_bytes && !may_use_reserve(chan, own)
                         ? "the journal is full: it holds limits.max_journal_bytes"
                         : write_blocker_;
}

}  // namespace eddy::store
