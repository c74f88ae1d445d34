#pragma once

#include <cstdint>

namespace eddy::bloblang {

/// Who can have supplied a query's value, from the most trusted to the least.
enum class operand_source : std::uint8_t {
  config,    ///< Literals, the environment and the clock. A message may choose among such values.
  prefixed,  ///< Text from a message, after a prefix that the config fixes.
  message,
};

}  // namespace eddy::bloblang
