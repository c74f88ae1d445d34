#pragma once

#include <cstdint>

namespace eddy::bloblang {

/// Who can have supplied a query's value. The later of two is the less trusted.
enum class operand_source : std::uint8_t {
  config,    ///< Literals, the environment and the clock. A message may choose among such values.
  prefixed,  ///< A message, after text that the config fixes.
  message,
};

}  // namespace eddy::bloblang
