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

/// Decompresses a stream piece by piece. For Snappy, that is its framing format.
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

  /// Takes and gives nothing if it needs more than `in`.
  virtual progress step(std::string_view in, std::span<char> out) = 0;
};

std::unique_ptr<decoder> make_decoder(compression algorithm);

/// "the gzip data is `state`", as `fault::invalid`.
error bad_compression(compression algorithm, std::string_view state);

/// Takes what is being decompressed. A failure from either call ends the work.
struct decompression_sink {
  /// Asked before memory is taken for a piece whose size is known ahead.
  std::function<result<void>(std::size_t)> reserve;
  std::function<result<void>(std::string_view)> append;
};

/// Streams may follow each other, and Snappy may be one block. Bad data is `fault::invalid`, and
/// the sink then has all that came before it.
result<void> decompress(compression algorithm, std::string_view bytes,
                        const decompression_sink& sink);

}  // namespace eddy
