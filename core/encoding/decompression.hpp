#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "core/base/error.hpp"

namespace eddy {

enum class compression : std::uint8_t { gzip, zlib, flate, snappy, lz4, zstd, bzip2, brotli };

/// Decodes a stream piece by piece. The Snappy decoder reads Snappy's framing format.
class decoder {
 public:
  struct progress {
    std::size_t taken = 0;
    std::size_t given = 0;
    /// Whether a stream has just ended. The next call starts another.
    bool complete = false;
    bool invalid = false;
  };

  decoder() = default;
  decoder(const decoder&) = delete;
  decoder& operator=(const decoder&) = delete;
  virtual ~decoder() = default;

  /// Decodes from `in` into `out`. Consumes and produces nothing if it needs more input.
  virtual progress step(std::string_view in, std::span<char> out) = 0;
};

std::unique_ptr<decoder> make_decoder(compression algorithm);

/// Returns a `fault::invalid` error such as "the gzip data is `state`".
error bad_compression(compression algorithm, std::string_view state);

/// Receives decompressed data. A failure from either function stops the decompression.
struct decompression_sink {
  /// Called before memory is allocated for a piece whose size is known in advance.
  std::function<result<void>(std::size_t)> reserve;
  std::function<result<void>(std::string_view)> append;
};

/// Decompresses one or more concatenated streams, or one Snappy block. Invalid data fails with
/// `fault::invalid`, after the sink has received everything before it.
result<void> decompress(compression algorithm, std::string_view bytes,
                        const decompression_sink& sink);

}  // namespace eddy
