#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "core/encoding/decompression.hpp"

namespace eddy {

/// Compresses an HTTP body piece by piece, at a level that favours speed.
class encoder {
 public:
  /// About the most memory that an encoder holds.
  static constexpr std::size_t footprint = std::size_t{768} << 10U;

  encoder() = default;
  encoder(const encoder&) = delete;
  encoder& operator=(const encoder&) = delete;
  virtual ~encoder() = default;

  /// Appends to `out` all that a reader needs to decode `piece`. `last` ends the stream.
  virtual void write(std::string_view piece, bool last, std::string& out) = 0;
};

/// `algorithm` is gzip, brotli or zstd.
std::unique_ptr<encoder> make_encoder(compression algorithm);

/// `algorithm` is gzip, zlib or flate, and `level` is from 1 to 9.
std::string deflate_whole(compression algorithm, std::string_view body, int level);

/// Compresses a whole body at an encoder's level, for less than an encoder costs.
std::string encode_whole(compression algorithm, std::string_view body);

}  // namespace eddy
