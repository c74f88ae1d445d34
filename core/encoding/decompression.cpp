#include "core/encoding/decompression.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <new>
#include <optional>

#define ZLIB_CONST
#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>
#include <brotli/decode.h>
#include <bzlib.h>
#include <fmt/core.h>
#include <libdeflate.h>
#include <lz4frame.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

namespace eddy {
namespace {

constexpr std::string_view snappy_stream_start{"\xff\x06\x00\x00sNaPpY", 10};

class zlib_decoder final : public decoder {
 public:
  explicit zlib_decoder(int window_bits) {
    if (inflateInit2(&stream_, window_bits) != Z_OK) throw std::bad_alloc{};
  }
  ~zlib_decoder() override { inflateEnd(&stream_); }

 private:
  progress step(std::string_view in, std::span<char> out) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_STREAM_END) inflateReset(&stream_);
    return {in.size() - stream_.avail_in, out.size() - stream_.avail_out, status == Z_STREAM_END,
            status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR};
  }

  z_stream stream_{};
};

class bzip2_decoder final : public decoder {
 public:
  ~bzip2_decoder() override { BZ2_bzDecompressEnd(&stream_); }

 private:
  progress step(std::string_view in, std::span<char> out) override {
    if (stream_.state == nullptr && BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) {
      throw std::bad_alloc{};
    }
    stream_.next_in = const_cast<char*>(in.data());
    stream_.avail_in = static_cast<unsigned>(in.size());
    stream_.next_out = out.data();
    stream_.avail_out = static_cast<unsigned>(out.size());
    const int status = BZ2_bzDecompress(&stream_);
    if (status == BZ_STREAM_END) BZ2_bzDecompressEnd(&stream_);
    return {in.size() - stream_.avail_in, out.size() - stream_.avail_out, status == BZ_STREAM_END,
            status != BZ_OK && status != BZ_STREAM_END};
  }

  bz_stream stream_{};
};

class lz4_decoder final : public decoder {
 public:
  lz4_decoder() {
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context_, LZ4F_VERSION)) != 0) {
      throw std::bad_alloc{};
    }
  }
  ~lz4_decoder() override { LZ4F_freeDecompressionContext(context_); }

 private:
  progress step(std::string_view in, std::span<char> out) override {
    progress made{in.size(), out.size()};
    const auto wanted =
        LZ4F_decompress(context_, out.data(), &made.given, in.data(), &made.taken, nullptr);
    if (LZ4F_isError(wanted) != 0) return {.invalid = true};
    made.complete = wanted == 0;
    return made;
  }

  LZ4F_dctx* context_ = nullptr;
};

class zstd_decoder final : public decoder {
 public:
  zstd_decoder() {
    if (context_ == nullptr) throw std::bad_alloc{};
  }
  ~zstd_decoder() override { ZSTD_freeDCtx(context_); }

 private:
  progress step(std::string_view in, std::span<char> out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const auto wanted = ZSTD_decompressStream(context_, &to, &from);
    if (ZSTD_isError(wanted) != 0) return {.invalid = true};
    return {from.pos, to.pos, wanted == 0};
  }

  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

class brotli_decoder final : public decoder {
 public:
  brotli_decoder() {
    if (state_ == nullptr) throw std::bad_alloc{};
  }
  ~brotli_decoder() override { BrotliDecoderDestroyInstance(state_); }

 private:
  progress step(std::string_view in, std::span<char> out) override {
    // Unlike the other formats, Brotli allows no second stream.
    if (BrotliDecoderIsFinished(state_) != 0) return {.invalid = true};
    auto unread = in.size();
    auto room = out.size();
    const auto* from = reinterpret_cast<const std::uint8_t*>(in.data());
    auto* to = reinterpret_cast<std::uint8_t*>(out.data());
    const auto status = BrotliDecoderDecompressStream(state_, &unread, &from, &room, &to, nullptr);
    return {in.size() - unread, out.size() - room, status == BROTLI_DECODER_RESULT_SUCCESS,
            status == BROTLI_DECODER_RESULT_ERROR};
  }

  BrotliDecoderState* state_ = BrotliDecoderCreateInstance(nullptr, nullptr, nullptr);
};

/// Returns the uncompressed size. Validates the block first, since its header may state any size.
std::optional<std::size_t> snappy_block_size(std::string_view block) {
  std::size_t size = 0;
  const bool valid = snappy::IsValidCompressedBuffer(block.data(), block.size()) &&
                     snappy::GetUncompressedLength(block.data(), block.size(), &size);
  return valid ? std::optional{size} : std::nullopt;
}

std::string unpack_snappy_block(std::string_view valid_block) {
  std::string out;
  snappy::Uncompress(valid_block.data(), valid_block.size(), &out);
  return out;
}

/// Snappy's framing format, which its library leaves out: chunks with a type, a length and a CRC.
class snappy_decoder final : public decoder {
  static constexpr std::size_t field_size = 4;

  static std::uint32_t field_at(std::string_view bytes) {
    return boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(bytes.data()));
  }

  progress step(std::string_view in, std::span<char> out) override {
    progress made;
    if (unread_.empty()) {
      if (in.size() < field_size) return made;
      if (!started_ && field_at(in) != field_at(snappy_stream_start)) return {.invalid = true};
      const std::size_t length = field_at(in) >> 8U;
      if (in.size() < field_size + length) return made;
      started_ = true;
      if (!unpack(field_at(in) & 0xffU, in.substr(field_size, length))) return {.invalid = true};
      made.taken = field_size + length;
    }
    made.given = unread_.copy(out.data(), out.size());
    unread_.remove_prefix(made.given);
    made.complete = unread_.empty();
    return made;
  }

  /// Returns false for an invalid chunk.
  bool unpack(unsigned type, std::string_view content) {
    constexpr std::size_t longest_chunk = std::size_t{1} << 17U;
    constexpr unsigned first_skippable = 0x80;
    if (type >= first_skippable) return true;
    if (type > 1 || content.size() < field_size || content.size() > longest_chunk) return false;
    const auto block = content.substr(field_size);
    if (type == 0 && !snappy_block_size(block)) return false;
    chunk_ = type == 0 ? unpack_snappy_block(block) : std::string{block};
    boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> crc32c;
    crc32c.process_bytes(chunk_.data(), chunk_.size());
    const auto sum = static_cast<std::uint32_t>(crc32c.checksum());
    if (std::rotr(sum, 15) + 0xa282ead8U != field_at(content)) return false;
    unread_ = chunk_;
    return true;
  }

  bool started_ = false;
  std::string chunk_;
  std::string_view unread_;
};

/// Decodes one valid gzip, zlib or flate stream into `room` in one call, which is faster than
/// streaming. Returns nothing for anything else, or if the result does not fit.
std::optional<std::string_view> inflate_whole(compression algorithm, std::string_view bytes,
                                              std::span<char> room) {
  thread_local const std::unique_ptr<libdeflate_decompressor,
                                     decltype(&libdeflate_free_decompressor)>
      kept{libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
  if (!kept) throw std::bad_alloc{};
  const auto inflate = algorithm == compression::gzip   ? libdeflate_gzip_decompress_ex
                       : algorithm == compression::zlib ? libdeflate_zlib_decompress_ex
                                                        : libdeflate_deflate_decompress_ex;
  std::size_t taken = 0;
  std::size_t given = 0;
  const auto status =
      inflate(kept.get(), bytes.data(), bytes.size(), room.data(), room.size(), &taken, &given);
  if (status != LIBDEFLATE_SUCCESS || taken != bytes.size()) return std::nullopt;
  return std::string_view{room.data(), given};
}

}  // namespace

std::unique_ptr<decoder> make_decoder(compression algorithm) {
  switch (algorithm) {
    case compression::gzip:
      return std::make_unique<zlib_decoder>(MAX_WBITS + 16);
    case compression::zlib:
      return std::make_unique<zlib_decoder>(MAX_WBITS);
    case compression::flate:
      return std::make_unique<zlib_decoder>(-MAX_WBITS);
    case compression::lz4:
      return std::make_unique<lz4_decoder>();
    case compression::zstd:
      return std::make_unique<zstd_decoder>();
    case compression::bzip2:
      return std::make_unique<bzip2_decoder>();
    case compression::brotli:
      return std::make_unique<brotli_decoder>();
    case compression::snappy:
      break;
  }
  return std::make_unique<snappy_decoder>();
}

error bad_compression(compression algorithm, std::string_view state) {
  constexpr std::array names{"gzip", "zlib", "flate", "snappy", "lz4", "zstd", "bzip2", "brotli"};
  return {fault::invalid,
          fmt::format("the {} data is {}", names.at(static_cast<std::size_t>(algorithm)), state)};
}

result<void> decompress(compression algorithm, std::string_view bytes,
                        const decompression_sink& sink) {
  if (algorithm == compression::snappy && !bytes.starts_with(snappy_stream_start)) {
    const auto size = snappy_block_size(bytes);
    if (!size) return fail(bad_compression(algorithm, "invalid"));
    if (auto room = sink.reserve(*size); !room) return room;
    return sink.append(unpack_snappy_block(bytes));
  }
  // The sink has not agreed to this memory, so it is kept small.
  constexpr std::size_t most_at_once = std::size_t{2} << 20U;
  constexpr std::size_t usual_ratio_at_most = 16;
  if (algorithm <= compression::flate && bytes.size() <= most_at_once / 4) {
    const auto size = std::min(bytes.size() * usual_ratio_at_most, most_at_once);
    const auto room = std::make_unique_for_overwrite<char[]>(size);
    if (const auto whole = inflate_whole(algorithm, bytes, {room.get(), size})) {
      return sink.append(*whole);
    }
  }
  const auto stream = make_decoder(algorithm);
  std::array<char, 32768> piece;
  for (;;) {
    const auto made = stream->step(bytes, piece);
    bytes.remove_prefix(made.taken);
    if (auto kept = sink.append({piece.data(), made.given}); !kept) return kept;
    if (made.invalid) return fail(bad_compression(algorithm, "invalid"));
    if (made.complete && bytes.empty()) return {};
    if (made.taken == 0 && made.given == 0 && !made.complete) {
      return fail(bad_compression(algorithm, "cut short"));
    }
  }
}

}  // namespace eddy
