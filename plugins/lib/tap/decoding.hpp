#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace eddy::tap {

/// The first bytes of a decoded body.
struct decoded_prefix {
  std::string bytes;
  /// The number of bytes decoded, including those not kept.
  std::uint64_t size = 0;
  /// Whether the encoded data ended properly, within `max_size`.
  bool complete = false;
};

/// Undoes a Content-Encoding on a body that may be truncated. Keeps the first `keep` bytes, and
/// counts up to `max_size`. Returns nothing for a coding that eddy does not know.
std::optional<decoded_prefix> decode_prefix(std::string_view encoding, std::string_view encoded,
                                            std::size_t keep, std::uint64_t max_size);

}  // namespace eddy::tap
