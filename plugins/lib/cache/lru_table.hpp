#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <string>
#include <string_view>

namespace eddy::caching {

enum class eviction : std::uint8_t { standard, arc, two_queues };

struct eviction_policy {
  std::size_t cap = 1000;
  std::size_t max_bytes = std::size_t{1} << 30U;
  eviction algorithm = eviction::standard;
  double recent_ratio = 0.25;
  double ghost_ratio = 0.5;
};

/// A bounded table that evicts by LRU, 2Q or ARC. Not thread-safe.
///
/// `standard` is plain LRU, with one queue. The other two keep items that were used twice in a
/// separate queue, so that a scan cannot flush them. They also remember the keys of evicted items,
/// as ghosts. `arc` grows whichever queue's ghosts are stored again.
class lru_table {
 public:
  explicit lru_table(const eviction_policy& policy) : policy_{policy} {}

  /// Returns the content, or null if the key is absent. A hit counts as a use.
  const std::string* find(std::string_view key);
  bool contains(std::string_view key) const;
  void put(std::string_view key, std::string_view content);
  void erase(std::string_view key);

 private:
  enum queue : std::uint8_t { recent, frequent, recent_ghosts, frequent_ghosts };
  struct entry {
    std::string key;
    std::string content;
    queue in;
  };
  using position = std::list<entry>::iterator;

  std::size_t size(queue of) const { return queues_.at(of).size(); }
  queue queue_after_hit() const {
    return policy_.algorithm == eviction::standard ? recent : frequent;
  }
  void move(position one, queue to);
  /// Moves `recent_target_` in favour of the queue whose ghost was stored again.
  void adapt(queue ghosts);
  queue next_to_shrink() const;
  void make_room();
  /// Evicts entries other than `keep` until the table is within `max_bytes`.
  void trim_bytes(position keep);
  void trim_ghosts();
  void remove_entry(position one);

  eviction_policy policy_;
  /// Each queue has its most recently used entry first.
  std::array<std::list<entry>, 4> queues_;
  std::map<std::string_view, position> index_;
  /// The cost of all entries, ghosts included.
  std::size_t bytes_ = 0;
  /// For `arc`, the target size of `recent`.
  std::size_t recent_target_ = 0;
};

}  // namespace eddy::caching
