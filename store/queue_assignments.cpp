#include "store/queue_assignments.hpp"

#include <algorithm>

#include "core/base/time.hpp"

namespace eddy::store {

void queue_assignments::recount(const std::vector<journal_queue>& stored) {
  // Another process may have removed a test's queue, whose ID is then free for any other.
  std::erase_if(queues, [&](const auto& known) {
    return known.second.owner.is_of_test() &&
           std::ranges::find(stored, known.first, &journal_queue::id) == stored.end();
  });
  for (const auto& counted : stored) {
    auto& known = queues[counted.id];
    static_cast<journal_queue&>(known) = counted;
    known.may_have_more = true;
  }
}

void queue_assignments::add(journal::channel_ref user) {
  for (auto& [id, one] : queues)
    one.left_for_later &= one.owner.pipeline != user->identity.pipeline;
  channels.push_back(std::move(user));
}

void queue_assignments::admit_reader(channel& user) {
  if (user.seniority != 0) return;
  const auto sibling = std::ranges::find_if(channels, [&](const auto& other) {
    return other->deployment == user.deployment && other->seniority != 0;
  });
  user.seniority = sibling != channels.end() ? (*sibling)->seniority : ++deployments_;
}

void queue_assignments::remove(const channel& user) {
  const bool comes_back = user.stopped || (user.ends_when_empty && !user.retired);
  for (auto& [id, one] : queues) {
    one.left_for_later |= comes_back && user.identity.fit(one.owner) != 0;
    if (one.reader != &user) continue;
    one.reader = nullptr;
    one.on_lease = 0;
  }
  std::erase_if(channels, [&](const auto& other) { return other.get() == &user; });
}

channel* queue_assignments::owner_of(const queue& one) const {
  channel* best = nullptr;
  std::pair<std::uint64_t, int> best_rank;
  for (const auto& user : channels) {
    const std::pair rank{user->seniority, user->identity.fit(one.owner)};
    if (user->stopped || rank.first == 0 || rank.second == 0 || rank <= best_rank) continue;
    best = user.get();
    best_rank = rank;
  }
  return best;
}

bool queue_assignments::is_claimed(const queue& one) const {
  return one.left_for_later || std::ranges::any_of(channels, [&](auto& user) {
           return user->identity.fit(one.owner) != 0;
         });
}

std::vector<std::int64_t> queue_assignments::left_by_tests() const {
  std::vector<std::int64_t> left;
  for (const auto& [id, one] : queues) {
    const auto uses = [&owner = one.owner](auto& user) { return user->identity.fit(owner) != 0; };
    if (one.owner.is_of_test() && std::ranges::none_of(channels, uses)) left.push_back(id);
  }
  return left;
}

void queue_assignments::hand_over() {
  for (auto& [id, one] : queues) {
    auto* new_reader = owner_of(one);
    if (one.reader != nullptr && one.reader != new_reader) *one.revocation = true;
    const bool vacant = one.reader == nullptr || (*one.revocation && one.on_lease == 0);
    if (!vacant) continue;
    one.reader = new_reader;
    if (new_reader != nullptr) one.revocation = std::make_shared<std::atomic<bool>>(false);
    one.cursor = 0;
    one.may_have_more = true;
  }
}

void queue_assignments::publish(const char* obstacle) {
  const auto now = unix_milliseconds();
  for (const auto& user : channels) {
    journal_queue own;
    std::int64_t oldest = now;
    std::int64_t pipeline_bytes = 0;
    for (const auto& [id, one] : queues) {
      if (one.owner.pipeline == user->identity.pipeline) pipeline_bytes += one.bytes;
      if (one.reader != user.get()) continue;
      own.due += one.due;
      own.set_aside += one.set_aside;
      own.bytes += one.bytes;
      if (one.due != 0 && one.oldest_ms != 0) oldest = std::min(oldest, one.oldest_ms);
    }
    user->due_meter.set(own.due);
    user->set_aside_meter.set(own.set_aside);
    user->bytes_meter.set(own.bytes);
    user->age_meter.set((now - oldest) / 1000);
    user->fullness = pipeline_bytes >= user->max_bytes
                         ? "the journal is full: it holds limits.max_journal_bytes"
                         : obstacle;
  }
}

}  // namespace eddy::store
