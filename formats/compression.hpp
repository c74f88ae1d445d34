#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/encoding/decompression.hpp"
#include "formats/byte_reader.hpp"

/// Compression. The decoders are in core/encoding/decompression.hpp.
namespace eddy::formats {

using compression = eddy::compression;

struct named_compression {
  std::string_view name;
  compression algorithm;
};

inline constexpr std::array<named_compression, 8> compressions{{{"gzip", compression::gzip},
                                                                {"pgzip", compression::gzip},
                                                                {"zlib", compression::zlib},
                                                                {"flate", compression::flate},
                                                                {"snappy", compression::snappy},
                                                                {"lz4", compression::lz4},
                                                                {"zstd", compression::zstd},
                                                                {"bzip2", compression::bzip2}}};

/// Checks a compression level. -1 is the algorithm's default; -2 is zlib's Huffman-only mode.
result<void> check_level(compression algorithm, std::int64_t level);

/// `level` must pass `check_level`. Snappy gives one block, without the framing of its streams.
std::string compress(compression algorithm, int level, std::string_view bytes);

/// As `compress`, in half the time for gzip, zlib and flate. Its bytes are then further from
/// Bento's, which a mapping could tell by their length or hash.
std::string compress_quickly(compression algorithm, int level, std::string_view bytes);

/// Returns a reader that decompresses one or more concatenated streams. `source` must outlive it.
std::unique_ptr<byte_reader> decompressing(compression algorithm, byte_reader& source);

}  // namespace eddy::formats
