#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace eddy::fuzz {

/// Each target defines this. An exception that leaves it is a finding too.
void try_input(std::string_view input);

inline void require(bool holds, std::string_view property) {
  if (holds) return;
  fmt::print(stderr, "it does not hold that {}\n", property);
  std::abort();
}

/// For a target that needs two texts.
inline std::pair<std::string_view, std::string_view> split_at_nul(std::string_view input) {
  const auto first = input.substr(0, input.find('\0'));
  return {first, input.substr(std::min(first.size() + 1, input.size()))};
}

}  // namespace eddy::fuzz
