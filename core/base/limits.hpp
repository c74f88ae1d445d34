#pragma once

#include <chrono>
#include <cstddef>

#include "core/base/time.hpp"

namespace eddy {

/// The config's `limits`. An error that enforces one names it, as in "limits.max_body_bytes".
struct limits {
  std::size_t max_header_bytes = std::size_t{32} << 10U;
  std::size_t max_body_bytes = std::size_t{16} << 20U;
  std::size_t max_buffered_bytes = std::size_t{256} << 20U;
  std::size_t max_streams = 128;
  std::size_t max_stream_resets = 1000;
  std::size_t max_parts = 1000;
  std::size_t max_json_depth = 512;
  std::size_t max_mapping_depth = 256;
  std::size_t max_mapping_steps = 20'000'000;
  std::size_t max_value_bytes = std::size_t{64} << 20U;
  std::size_t max_journal_bytes = std::size_t{1} << 30U;
  std::size_t min_transfer_rate = std::size_t{16} << 10U;
  duration header_timeout = std::chrono::seconds{10};
  duration idle_timeout = std::chrono::seconds{60};
  duration stream_timeout = std::chrono::minutes{5};
};

}  // namespace eddy
