#include "core/encoding/encoder.hpp"

#include <array>
#include <new>
#include <span>

#define ZLIB_CONST
#include <brotli/encode.h>
#include <libdeflate.h>
#include <zlib.h>
#include <zstd.h>

namespace eddy {
namespace {

/// A window of 128 KiB keeps each open stream small.
constexpr int encoder_window_bits = 17;
constexpr int gzip_level = 1;

/// With valid settings, only memory can run out.
void expect_memory(bool succeeded) {
  if (!succeeded) throw std::bad_alloc{};
}

/// Lengthens `out`, and returns the new part. Trim what stays unused.
std::span<char> more_room(std::string& out, std::size_t input_size) {
  const auto used = out.size();
  out.resize(used + input_size / 2 + 256);
  return std::span{out}.subspan(used);
}

class gzip_encoder final : public encoder {
 public:
  gzip_encoder() {
    constexpr int memory_level = 8;
    expect_memory(deflateInit2(&stream_, gzip_level, Z_DEFLATED, MAX_WBITS + 16, memory_level,
                               Z_DEFAULT_STRATEGY) == Z_OK);
  }
  ~gzip_encoder() override { deflateEnd(&stream_); }

  void write(std::string_view piece, bool last, std::string& out) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(piece.data());
    stream_.avail_in = static_cast<uInt>(piece.size());
    do {
      const auto room = more_room(out, piece.size());
      stream_.next_out = reinterpret_cast<Bytef*>(room.data());
      stream_.avail_out = static_cast<uInt>(room.size());
      deflate(&stream_, last ? Z_FINISH : Z_SYNC_FLUSH);
      out.resize(out.size() - stream_.avail_out);
    } while (stream_.avail_out == 0);
  }

 private:
  z_stream stream_{};
};

class brotli_encoder final : public encoder {
 public:
  brotli_encoder() {
    constexpr unsigned quality = 2;
    expect_memory(state_ != nullptr);
    BrotliEncoderSetParameter(state_.get(), BROTLI_PARAM_QUALITY, quality);
    BrotliEncoderSetParameter(state_.get(), BROTLI_PARAM_LGWIN, encoder_window_bits);
  }

  void write(std::string_view piece, bool last, std::string& out) override {
    const auto* next = reinterpret_cast<const std::uint8_t*>(piece.data());
    auto left = piece.size();
    do {
      const auto room = more_room(out, piece.size());
      auto* into = reinterpret_cast<std::uint8_t*>(room.data());
      auto unused = room.size();
      expect_memory(BrotliEncoderCompressStream(
                        state_.get(), last ? BROTLI_OPERATION_FINISH : BROTLI_OPERATION_FLUSH,
                        &left, &next, &unused, &into, nullptr) != 0);
      out.resize(out.size() - unused);
    } while (left != 0 || BrotliEncoderHasMoreOutput(state_.get()) != 0 ||
             (last && BrotliEncoderIsFinished(state_.get()) == 0));
  }

 private:
  std::unique_ptr<BrotliEncoderState, decltype(&BrotliEncoderDestroyInstance)> state_{
      BrotliEncoderCreateInstance(nullptr, nullptr, nullptr), BrotliEncoderDestroyInstance};
};

class zstd_encoder final : public encoder {
 public:
  zstd_encoder() {
    expect_memory(context_ != nullptr);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_windowLog, encoder_window_bits);
  }

  void write(std::string_view piece, bool last, std::string& out) override {
    ZSTD_inBuffer input{piece.data(), piece.size(), 0};
    for (std::size_t pending = 1; pending != 0;) {
      const auto room = more_room(out, piece.size());
      ZSTD_outBuffer output{room.data(), room.size(), 0};
      pending =
          ZSTD_compressStream2(context_.get(), &output, &input, last ? ZSTD_e_end : ZSTD_e_flush);
      expect_memory(ZSTD_isError(pending) == 0);
      out.resize(out.size() - (output.size - output.pos));
    }
  }

 private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

struct compressor_deleter {
  void operator()(libdeflate_compressor* unused) const { libdeflate_free_compressor(unused); }
};

}  // namespace

// libdeflate is much faster than zlib, but cannot stream.
std::string deflate_whole(compression algorithm, std::string_view body, int level) {
  using compressor = std::unique_ptr<libdeflate_compressor, compressor_deleter>;
  thread_local std::array<compressor, 10> by_level;
  auto& kept = by_level.at(static_cast<std::size_t>(level));
  if (!kept) kept.reset(libdeflate_alloc_compressor(level));
  expect_memory(kept != nullptr);
  const auto compress = algorithm == compression::gzip   ? libdeflate_gzip_compress
                        : algorithm == compression::zlib ? libdeflate_zlib_compress
                                                         : libdeflate_deflate_compress;
  // Of the three, gzip has the longest header.
  const auto most = libdeflate_gzip_compress_bound(kept.get(), body.size());
  // Unlike a string, this is not filled with zeros, and most of it is never touched.
  const auto room = std::make_unique_for_overwrite<char[]>(most);
  return {room.get(), compress(kept.get(), body.data(), body.size(), room.get(), most)};
}

std::string encode_whole(compression algorithm, std::string_view body) {
  if (algorithm == compression::gzip) return deflate_whole(algorithm, body, gzip_level);
  // Setting up costs more than compressing a small body. Only zstd's encoder can start again.
  thread_local std::unique_ptr<encoder> kept_zstd;
  const bool is_zstd = algorithm == compression::zstd;
  auto own = is_zstd && kept_zstd ? std::move(kept_zstd) : make_encoder(algorithm);
  std::string out;
  own->write(body, true, out);
  if (is_zstd) kept_zstd = std::move(own);
  return out;
}

std::unique_ptr<encoder> make_encoder(compression algorithm) {
  if (algorithm == compression::zstd) return std::make_unique<zstd_encoder>();
  if (algorithm == compression::brotli) return std::make_unique<brotli_encoder>();
  return std::make_unique<gzip_encoder>();
}

}  // namespace eddy
