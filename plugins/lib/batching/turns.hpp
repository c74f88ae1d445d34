#pragma once

#include <cstdint>
#include <deque>
#include <iterator>
#include <map>
#include <vector>

namespace eddy::batching {

/// Queues the ordered batches that wait for their turn. A lane can be *parked* while one of its
/// messages is retried alone. Its later members then wait apart, and the other lanes go on.
///
/// A `Member` has a `lane()`.
template <class Member>
class turns {
 public:
  using members = std::vector<Member>;

  void add(members next) { waiting_.push_back(std::move(next)); }

  /// Returns the next batch without its members of parked lanes. Empty if none is waiting.
  members take() {
    members free;
    while (free.empty() && !waiting_.empty()) {
      std::map<std::uint64_t, members> held;
      for (auto& one : waiting_.front()) {
        (parked_.contains(one.lane()) ? held[one.lane()] : free).push_back(std::move(one));
      }
      waiting_.pop_front();
      for (auto& [lane, part] : held) parked_[lane].push_back(std::move(part));
    }
    return free;
  }

  void park(std::uint64_t lane) { parked_.try_emplace(lane); }

  /// The lane's parked members go first, since any of its others in the queue came later.
  void resume(std::uint64_t lane) {
    auto parked = std::move(parked_.extract(lane).mapped());
    for (; !parked.empty(); parked.pop_back()) waiting_.push_front(std::move(parked.back()));
  }

 private:
  std::deque<members> waiting_;
  std::map<std::uint64_t, std::vector<members>> parked_;
};

}  // namespace eddy::batching
