#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace eddy::tap {

struct decoded_start {
  std::string bytes;
  /// The length of all that was decoded.
  std::uint64_t size = 0;
  /// Whether the encoded data ended as it should, within `most`.
  bool complete = false;
};

/// Undoes a Content-Encoding on a body that may have been cut off. It keeps the first `keep` bytes,
/// and counts on up to `most`. Nothing for a coding that eddy does not know.
std::optional<decoded_start> decode_start(std::string_view encoding, std::string_view encoded,
                                          std::size_t keep, std::uint64_t most);

}  // namespace eddy::tap
