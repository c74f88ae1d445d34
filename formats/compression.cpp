#include "formats/compression.hpp"

#include <algorithm>
#include <new>
#include <stdexcept>

#define ZLIB_CONST
#include <bzlib.h>
#include <fmt/core.h>
#include <lz4frame.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include "core/encoding/encoder.hpp"

namespace eddy::formats {
namespace {

/// With a valid level and room for the worst case, only memory can run out.
void expect_success(bool succeeded) {
  if (!succeeded) throw std::bad_alloc{};
}

std::string deflated(std::string_view bytes, int level, int window_bits) {
  constexpr int memory_level = 8;
  z_stream stream{};
  expect_success(deflateInit2(&stream, std::max(level, Z_DEFAULT_COMPRESSION), Z_DEFLATED,
                              window_bits, memory_level,
                              level == -2 ? Z_HUFFMAN_ONLY : Z_DEFAULT_STRATEGY) == Z_OK);
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> cleanup{&stream, deflateEnd};
  // The bound is a few bytes short for tiny inputs at level 0.
  std::string out(deflateBound(&stream, bytes.size()) + 16, '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
  // Like Bento's encoder, end the stream with an empty block after the last block of data.
  expect_success(deflate(&stream, Z_BLOCK) == Z_OK);
  expect_success(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  out.resize(stream.total_out);
  return out;
}

/// Uses the streaming API, because `LZ4F_compressFrame` writes a different header from Bento's.
std::string lz4_frame(std::string_view bytes, int level) {
  LZ4F_preferences_t wanted{};
  wanted.frameInfo.blockSizeID = LZ4F_max4MB;
  wanted.frameInfo.blockMode = LZ4F_blockIndependent;
  wanted.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled;
  wanted.compressionLevel = std::max(level, 0);
  wanted.autoFlush = 1;
  LZ4F_cctx* context = nullptr;
  expect_success(LZ4F_isError(LZ4F_createCompressionContext(&context, LZ4F_VERSION)) == 0);
  const std::unique_ptr<LZ4F_cctx, decltype(&LZ4F_freeCompressionContext)> cleanup{
      context, LZ4F_freeCompressionContext};

  std::string out(LZ4F_compressFrameBound(bytes.size(), &wanted), '\0');
  std::size_t size = 0;
  const auto add = [&](std::size_t written) {
    expect_success(LZ4F_isError(written) == 0);
    size += written;
  };
  add(LZ4F_compressBegin(context, out.data(), out.size(), &wanted));
  if (!bytes.empty()) {
    add(LZ4F_compressUpdate(context, &out[size], out.size() - size, bytes.data(), bytes.size(),
                            nullptr));
  }
  add(LZ4F_compressEnd(context, &out[size], out.size() - size, nullptr));
  out.resize(size);
  return out;
}

std::string zstd_frame(std::string_view bytes, int level) {
  std::string out(ZSTD_compressBound(bytes.size()), '\0');
  const auto size = ZSTD_compress(out.data(), out.size(), bytes.data(), bytes.size(),
                                  std::clamp(level, 0, ZSTD_maxCLevel()));
  expect_success(ZSTD_isError(size) == 0);
  out.resize(size);
  return out;
}

std::string bzip2_stream(std::string_view bytes, int level) {
  std::string out(bytes.size() + bytes.size() / 100 + 601, '\0');
  auto size = static_cast<unsigned>(out.size());
  expect_success(BZ2_bzBuffToBuffCompress(out.data(), &size, const_cast<char*>(bytes.data()),
                                          static_cast<unsigned>(bytes.size()),
                                          level < 1 ? 9 : level, 0, 0) == BZ_OK);
  out.resize(size);
  return out;
}

class decompressing_reader final : public byte_reader {
 public:
  decompressing_reader(compression algorithm, byte_reader& source)
      : algorithm_{algorithm}, decoder_{make_decoder(algorithm)}, source_{source} {}

 private:
  std::size_t produce(std::span<char> room) override {
    for (;;) {
      if (complete_ && !source_.have(1)) return 0;
      const auto made = decoder_->step(source_.data(), room);
      if (made.invalid) refuse("invalid");
      source_.consume(made.taken);
      complete_ = made.complete;
      if (made.given != 0) return made.given;
      if (made.taken == 0 && !complete_ && !source_.fill()) refuse("cut short");
    }
  }

  [[noreturn]] void refuse(std::string_view state) const {
    throw read_error{fault::invalid, bad_compression(algorithm_, state).summary};
  }

  compression algorithm_;
  std::unique_ptr<decoder> decoder_;
  byte_reader& source_;
  bool complete_ = false;
};

}  // namespace

result<void> check_level(compression algorithm, std::int64_t level) {
  const bool wide = algorithm == compression::zstd || algorithm == compression::snappy;
  const int highest = wide ? 22 : 9;
  if (level >= -2 && level <= highest) return {};
  return fail(fault::processing, fmt::format("expected a level from -2 to {}", highest));
}

std::string compress(compression algorithm, int level, std::string_view bytes) {
  switch (algorithm) {
    case compression::gzip:
      return deflated(bytes, level, MAX_WBITS + 16);
    case compression::zlib:
      return deflated(bytes, level, MAX_WBITS);
    case compression::flate:
      return deflated(bytes, level, -MAX_WBITS);
    case compression::lz4:
      return lz4_frame(bytes, level);
    case compression::zstd:
      return zstd_frame(bytes, level);
    case compression::bzip2:
      return bzip2_stream(bytes, level);
    case compression::brotli:
      throw std::logic_error{"brotli is only decoded"};
    case compression::snappy:
      break;
  }
  std::string out;
  snappy::Compress(bytes.data(), bytes.size(), &out);
  return out;
}

std::string compress_quickly(compression algorithm, int level, std::string_view bytes) {
  // libdeflate leaves a short text uncompressed, and has no Huffman-only mode.
  constexpr std::size_t short_bytes = 256;
  constexpr int default_level = 5;
  const auto own_level = level == -1 ? default_level : level;
  if (algorithm > compression::flate || own_level < 1 || bytes.size() <= short_bytes) {
    return compress(algorithm, level, bytes);
  }
  return deflate_whole(algorithm, bytes, own_level);
}

std::unique_ptr<byte_reader> decompressing(compression algorithm, byte_reader& source) {
  return std::make_unique<decompressing_reader>(algorithm, source);
}

}  // namespace eddy::formats
