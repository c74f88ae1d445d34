#include "core/message/receipts.hpp"

#include <algorithm>
#include <utility>

namespace eddy {

std::shared_ptr<receipt> receipt::branch(std::size_t index) {
  const std::lock_guard lock{mutex_};
  auto& found = branches_[index];
  if (found) return found;
  auto below = members_;
  for (auto& one : below) one = one->branch(index);
  return found = std::make_shared<receipt>(std::move(below), size_);
}

bool receipt::delivered() const {
  const std::lock_guard lock{mutex_};
  return missing_ == 0 || (!members_.empty() && std::ranges::all_of(members_, &receipt::delivered));
}

void receipt::mark_delivered() {
  const std::lock_guard lock{mutex_};
  if (missing_ == 0) return;
  if (--missing_ != 0) return;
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
    std::size_t size = 0;
    std::shared_ptr<receipt> whole;
  };
  std::vector<family> families(sent.size());
  for (std::size_t i = 0; i < sent.size(); ++i) families[sent[i]].members.push_back(all_[i]);
  for (const auto name : made) ++families[name].size;
  receipts found;
  for (const auto name : made) {
    auto& [members, size, whole] = families[name];
    if (!whole) whole = std::make_shared<receipt>(std::move(members), size);
    found.all_.push_back(size == 1 ? whole : std::make_shared<receipt>(whole));
  }
  return found;
}

receipts receipts::shared_by(std::size_t count) const {
  if (empty() || (all_.size() == 1 && count == 1)) return *this;
  return traced(std::vector<std::size_t>(all_.size()), std::vector<std::size_t>(count));
}

receipts receipts::part(std::span<const std::size_t> positions) const {
  receipts some;
  if (empty()) return some;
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
  all_.insert(all_.end(), more.all_.begin(), more.all_.end());
}

bool receipts::all_delivered() const {
  return !empty() && std::ranges::all_of(all_, &receipt::delivered);
}

}  // namespace eddy
