#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/error.hpp"
#include "core/payload.hpp"
#include "formats/byte_reader.hpp"

namespace eddy::formats {

enum class compression : std::uint8_t { gzip, zlib, flate, snappy, lz4, zstd, bzip2 };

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

/// -1 asks for the algorithm's default, and -2 of the zlib family for Huffman coding alone.
result<void> check_level(compression algorithm, std::int64_t level);

/// `level` must pass `check_level`. Snappy gives one block, without the framing of its streams.
std::string compress(compression algorithm, int level, std::string_view bytes);

/// Takes what is being decompressed. A failure from either call ends the work.
struct inflation_sink {
  /// Asked before memory is taken for a piece whose size is known ahead.
  std::function<result<void>(std::size_t)> reserve;
  std::function<result<void>(std::string_view)> append;
};

/// Bad data is `fault::invalid`.
result<void> decompress(compression algorithm, std::string_view bytes, const inflation_sink& sink);

/// Reads what `source`, which must outlive it, stands for. Streams may follow each other.
std::unique_ptr<byte_reader> decompressing(compression algorithm, byte_reader& source);

/// Whether the body's Content-Encoding names this algorithm.
bool is_encoded_with(const payload& body, compression algorithm);

}  // namespace eddy::formats
