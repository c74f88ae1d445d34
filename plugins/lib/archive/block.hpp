#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/encoding/decompression.hpp"

/// The stored form of an archive's segment: a series of blocks, each a header and then a zstd frame
/// of whole lines. A header is a frame too, of the kind that zstd's own tools skip.
namespace eddy::archive {

inline constexpr std::uint32_t segment_version = 1;

/// The times of some records, in milliseconds since 1970. Both ends are included.
struct time_span {
  std::int64_t first = std::numeric_limits<std::int64_t>::max();
  std::int64_t last = std::numeric_limits<std::int64_t>::min();

  static constexpr time_span all() {
    return {std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()};
  }

  void include(time_span more) {
    first = std::min(first, more.first);
    last = std::max(last, more.last);
  }

  bool overlaps(time_span other) const { return first <= other.last && other.first <= last; }
};

struct block_header {
  static constexpr std::size_t size = 52;
  /// How every header starts, so that a reader can find the next one after damage.
  static constexpr std::string_view mark{"\x5e\x2a\x4d\x18\x2c\0\0\0eddy", 12};

  std::uint32_t version = segment_version;
  std::uint32_t records = 0;
  std::uint32_t frame_bytes = 0;
  std::uint32_t text_bytes = 0;
  time_span times;
  std::uint32_t frame_checksum = 0;

  /// A seal ends a segment. It has no frame, and its `times` are those of the whole segment.
  bool is_seal() const { return frame_bytes == 0; }

  std::string encode() const;
  /// Returns nothing unless `bytes` start with an intact header.
  static std::optional<block_header> decode(std::string_view bytes);
};

/// Returns a header and its frame. Each of `lines` ends with a line break.
std::string encode_block(std::string_view lines, time_span times);

class block_decoder {
 public:
  /// Appends the lines of a frame to `out`. Returns false, and appends nothing, if it is damaged.
  bool decode(const block_header& header, std::string_view frame, std::string& out);

 private:
  std::unique_ptr<decoder> zstd_;
};

}  // namespace eddy::archive
