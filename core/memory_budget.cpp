#include "core/memory_budget.hpp"

#include <algorithm>
#include <limits>

#include "core/metadata.hpp"

namespace eddy {

// The three are equal by default, and raising any of them makes room.
std::size_t most_value_memory(const limits& bounds) {
  return std::max(
      {bounds.max_buffered_bytes, 16 * bounds.max_body_bytes, 4 * bounds.max_value_bytes});
}

std::size_t ceiling_with_values(const limits& bounds) {
  const auto most = most_value_memory(bounds);
  return most + std::min(bounds.max_buffered_bytes, std::numeric_limits<std::size_t>::max() - most);
}

std::size_t room_to_unpack(const metadata& subject) {
  const auto* origin = subject.origin();
  if (origin == nullptr || origin->from != sender::input) return 0;
  const auto& rules = subject.rules();
  const auto ceiling = ceiling_with_values(rules.limits);
  return ceiling - std::min(ceiling, rules.buffered->used());
}

bool is_lack_of_memory(const error& cause) {
  return cause.summary.find("limits.max_buffered_bytes") != std::string::npos;
}

}  // namespace eddy
