#include "plugins/lib/cache/lru_table.hpp"

#include <algorithm>
#include <iterator>

#include "plugins/lib/cache/item_cost.hpp"

namespace eddy::caching {
namespace {

std::size_t fraction_of(std::size_t whole, double ratio) {
  return static_cast<std::size_t>(static_cast<double>(whole) * ratio);
}

}  // namespace

bool lru_table::contains(std::string_view key) const {
  const auto known = index_.find(key);
  return known != index_.end() && known->second->in <= frequent;
}

const std::string* lru_table::find(std::string_view key) {
  if (!contains(key)) return nullptr;
  const auto one = index_.at(key);
  move(one, queue_after_hit());
  return &one->content;
}

void lru_table::put(std::string_view key, std::string_view content) {
  const auto known = index_.find(key);
  if (known == index_.end()) {
    make_room();
    auto& newest = queues_[recent];
    newest.push_front({std::string{key}, std::string{content}, recent});
    index_.emplace(newest.front().key, newest.begin());
    bytes_ += cost_of(key, content);
  } else {
    const auto one = known->second;
    if (one->in > frequent) {
      adapt(one->in);
      make_room();
    }
    bytes_ = bytes_ - one->content.size() + content.size();
    std::string{content}.swap(one->content);
    move(one, queue_after_hit());
  }
  trim_ghosts();
  if (bytes_ > policy_.max_bytes) trim_bytes(index_.at(key));
}

void lru_table::erase(std::string_view key) {
  if (const auto known = index_.find(key); known != index_.end()) remove_entry(known->second);
}

void lru_table::move(position one, queue to) {
  queues_.at(to).splice(queues_.at(to).begin(), queues_.at(one->in), one);
  one->in = to;
}

void lru_table::adapt(queue ghosts) {
  const auto others = size(ghosts == recent_ghosts ? frequent_ghosts : recent_ghosts);
  const auto step = std::max<std::size_t>(1, others / size(ghosts));
  recent_target_ = ghosts == recent_ghosts ? std::min(policy_.cap, recent_target_ + step)
                                           : recent_target_ - std::min(step, recent_target_);
}

lru_table::queue lru_table::next_to_shrink() const {
  const auto target = policy_.algorithm == eviction::arc
                          ? recent_target_
                          : fraction_of(policy_.cap, policy_.recent_ratio);
  return size(recent) > target || size(frequent) == 0 ? recent : frequent;
}

void lru_table::make_room() {
  if (size(recent) + size(frequent) < policy_.cap) return;
  const auto from = next_to_shrink();
  const auto oldest = std::prev(queues_.at(from).end());
  bytes_ -= oldest->content.size();
  std::string{}.swap(oldest->content);
  move(oldest, from == recent ? recent_ghosts : frequent_ghosts);
}

void lru_table::trim_bytes(position keep) {
  // Evict from `recent` before `frequent`, so that a scan cannot flush frequent items. The target
  // size of `recent` is ignored here, because it counts items and not bytes.
  for (const auto from : {recent_ghosts, frequent_ghosts, recent, frequent}) {
    auto& entries = queues_.at(from);
    while (bytes_ > policy_.max_bytes && !entries.empty() && &entries.back() != &*keep) {
      remove_entry(std::prev(entries.end()));
    }
  }
}

void lru_table::trim_ghosts() {
  const auto trim = [this](queue ghosts, std::size_t max_size) {
    while (size(ghosts) > max_size) remove_entry(std::prev(queues_.at(ghosts).end()));
  };
  const bool adapts = policy_.algorithm == eviction::arc;
  const auto fixed =
      policy_.algorithm == eviction::two_queues ? fraction_of(policy_.cap, policy_.ghost_ratio) : 0;
  trim(recent_ghosts, adapts ? policy_.cap - recent_target_ : fixed);
  trim(frequent_ghosts, adapts ? recent_target_ : 0);
}

void lru_table::remove_entry(position one) {
  bytes_ -= cost_of(one->key, one->content);
  index_.erase(one->key);
  queues_.at(one->in).erase(one);
}

}  // namespace eddy::caching
