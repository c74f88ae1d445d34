#include "core/message/memory_account.hpp"

#include "core/message/metadata.hpp"

namespace eddy {

memory_account::memory_account(const metadata& keys) : memory_account{keys.policy(), keys.user()} {}

bool memory_account::crowds_others() const {
  return budget().used() > size().limit / 4 * 3 && !budget().standing_of(user_, size()).both();
}

bool memory_account::far_over_limit() const {
  const auto used = budget().used();
  const auto limit = size().limit;
  if (used <= limit + limit / 2) return false;
  const auto held = budget().standing_of(user_, size());
  return !held.any() || (!held.both() && used / 2 > limit);
}

}  // namespace eddy
