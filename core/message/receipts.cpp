#include "core/message/receipts.hpp"

#include <algorithm>

namespace eddy {

std::shared_ptr<receipt> receipt::branch(std::size_t index) {
  const std::lock_guard lock{mutex_};
  auto& found = branches_[index];
  if (!found) found = std::make_shared<receipt>();
  return found;
}

bool receipt::delivered() const {
  const std::lock_guard lock{mutex_};
  return delivered_;
}

void receipt::mark_delivered() {
  const std::lock_guard lock{mutex_};
  delivered_ = true;
}

receipts::receipts(std::size_t count) : all_(count) {
  std::ranges::generate(all_, [] { return std::make_shared<receipt>(); });
}

receipts receipts::part(std::span<const std::size_t> positions, std::size_t count) const {
  if (positions.size() == count) return *this;
  receipts some;
  if (!match(count)) return some;
  for (const auto position : positions) some.all_.push_back(all_[position]);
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
  pooled_ |= !more.match(count);
  all_.insert(all_.end(), more.all_.begin(), more.all_.end());
}

bool receipts::all_delivered() const {
  return !empty() && std::ranges::all_of(all_, &receipt::delivered);
}

void receipts::mark_all_delivered() const {
  for (const auto& one : all_) one->mark_delivered();
}

}  // namespace eddy
