#include "core/observe/subscriber.hpp"

#include <algorithm>
#include <mutex>

namespace eddy::observe {
namespace {

using subscriber_list = std::vector<std::shared_ptr<subscriber>>;

/// A change replaces the list, so that shards call the subscribers without holding the lock.
struct subscriber_table {
  std::mutex mutex;
  std::shared_ptr<const subscriber_list> current = std::make_shared<subscriber_list>();
};

subscriber_table& process_wide() {
  static subscriber_table table;
  return table;
}

}  // namespace

subscription::subscription(std::shared_ptr<subscriber> added) : subscriber_{std::move(added)} {
  auto& table = process_wide();
  const std::lock_guard lock{table.mutex};
  auto next = std::make_shared<subscriber_list>(*table.current);
  next->push_back(subscriber_);
  count = next->size();
  table.current = std::move(next);
}

subscription::~subscription() {
  auto& table = process_wide();
  const std::lock_guard lock{table.mutex};
  auto next = std::make_shared<subscriber_list>(*table.current);
  next->erase(std::ranges::find(*next, subscriber_));
  count = next->size();
  table.current = std::move(next);
}

std::shared_ptr<const subscriber_list> subscription::all() {
  auto& table = process_wide();
  const std::lock_guard lock{table.mutex};
  return table.current;
}

}  // namespace eddy::observe
