#include "core/message/receipts.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace eddy {
namespace {

/// Replaces each receipt that lacks some of its holders with a new one. Marking it would also speak
/// for the messages that were left out.
std::vector<std::shared_ptr<receipt>> without_divided(std::vector<std::shared_ptr<receipt>> all) {
  std::unordered_map<const receipt*, std::size_t> present;
  for (const auto& one : all) {
    if (one->holders() > 1) ++present[one.get()];
  }
  for (auto& one : all) {
    if (one->holders() > 1 && present[one.get()] != one->holders()) {
      one = std::make_shared<receipt>();
    }
  }
  return all;
}

}  // namespace

std::shared_ptr<receipt> receipt::branch(std::size_t index) {
  const std::lock_guard lock{mutex_};
  auto& found = branches_[index];
  if (found) return found;
  auto below = members_;
  for (auto& one : below) one = one->branch(index);
  return found = std::make_shared<receipt>(std::move(below), holders_);
}

bool receipt::delivered() const {
  const std::lock_guard lock{mutex_};
  return delivered_ || (!members_.empty() && std::ranges::all_of(members_, &receipt::delivered));
}

void receipt::mark_delivered() {
  const std::lock_guard lock{mutex_};
  if (std::exchange(delivered_, true)) return;
  for (const auto& one : members_) one->mark_delivered();
}

receipts::receipts(std::size_t count) : all_(count) {
  std::ranges::generate(all_, [] { return std::make_shared<receipt>(); });
}

receipts receipts::traced(std::span<const std::size_t> sent,
                          std::span<const std::size_t> made) const {
  if (empty() || all_.size() != sent.size()) return shared_by(made.size());
  struct family {
    std::vector<std::shared_ptr<receipt>> members;
    std::size_t holders = 0;
    std::shared_ptr<receipt> shared;
  };
  std::vector<family> families(all_.size());
  for (std::size_t i = 0; i < all_.size(); ++i) families[sent[i]].members.push_back(all_[i]);
  for (const auto name : made) ++families[name].holders;
  receipts found;
  for (const auto name : made) {
    auto& [members, holders, shared] = families[name];
    if (!shared) {
      members = without_divided(std::move(members));
      const bool one_for_one = members.size() == 1 && holders == 1;
      shared = one_for_one ? members[0] : std::make_shared<receipt>(std::move(members), holders);
    }
    found.all_.push_back(shared);
  }
  return found;
}

receipts receipts::shared_by(std::size_t count) const {
  if (empty() || (all_.size() == 1 && count == 1)) return *this;
  receipts pooled;
  pooled.all_.assign(count, std::make_shared<receipt>(all_, count));
  return pooled;
}

receipts receipts::part(std::span<const std::size_t> positions) const {
  if (empty() || positions.size() == all_.size()) return *this;
  receipts some;
  for (const auto position : positions) some.all_.push_back(all_[position]);
  some.all_ = without_divided(std::move(some.all_));
  return some;
}

receipts receipts::branch(std::size_t index) const {
  auto below = *this;
  for (auto& one : below.all_) one = one->branch(index);
  return below;
}

receipts receipts::at(const branch_path& path) const {
  auto below = *this;
  for (const auto index : path) below = below.branch(index);
  return below;
}

void receipts::append(const receipts& more, std::size_t count) {
  // Without receipts of their own, these messages would be skipped along with the others.
  if (more.empty() && count != 0) return append(receipts{count}, count);
  all_.insert(all_.end(), more.all_.begin(), more.all_.end());
}

bool receipts::all_delivered() const {
  return !empty() && std::ranges::all_of(all_, &receipt::delivered);
}

void receipts::mark_all_except(std::span<const std::size_t> failed) const {
  std::unordered_set<const receipt*> kept;
  for (const auto position : failed) kept.insert(all_[position].get());
  for (const auto& one : all_) {
    if (!kept.contains(one.get())) one->mark_delivered();
  }
}

void receipts::mark_all_delivered() const {
  for (const auto& one : all_) one->mark_delivered();
}

}  // namespace eddy
