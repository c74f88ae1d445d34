#include "plugins/tap/decoding.hpp"

#include <array>
#include <memory>
#include <span>

#include <brotli/decode.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "core/text.hpp"

namespace eddy::tap {
namespace {

enum class progress : std::uint8_t { more, ended, stuck };

/// Each decoder fills `out`, and shortens it to what it wrote.
class zlib_decoder {
 public:
  explicit zlib_decoder(std::string_view in) {
    constexpr int gzip_or_zlib_header = 32;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_or_zlib_header) != Z_OK) throw std::bad_alloc{};
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
  }
  zlib_decoder(const zlib_decoder&) = delete;
  zlib_decoder& operator=(const zlib_decoder&) = delete;
  ~zlib_decoder() { inflateEnd(&stream_); }

  progress step(std::span<char>& out) {
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    out = out.first(out.size() - stream_.avail_out);
    if (status == Z_STREAM_END && stream_.avail_in == 0) return progress::ended;
    if (status == Z_STREAM_END) inflateReset(&stream_);
    return status == Z_OK || status == Z_STREAM_END ? progress::more : progress::stuck;
  }

 private:
  z_stream stream_{};
};

class brotli_decoder {
 public:
  explicit brotli_decoder(std::string_view in)
      : next_{reinterpret_cast<const std::uint8_t*>(in.data())}, left_{in.size()} {}

  progress step(std::span<char>& out) {
    auto room = out.size();
    auto* into = reinterpret_cast<std::uint8_t*>(out.data());
    const auto status =
        BrotliDecoderDecompressStream(state_.get(), &left_, &next_, &room, &into, nullptr);
    out = out.first(out.size() - room);
    if (status == BROTLI_DECODER_RESULT_SUCCESS) return progress::ended;
    return status != BROTLI_DECODER_RESULT_ERROR && !out.empty() ? progress::more : progress::stuck;
  }

 private:
  std::unique_ptr<BrotliDecoderState, decltype(&BrotliDecoderDestroyInstance)> state_{
      BrotliDecoderCreateInstance(nullptr, nullptr, nullptr), BrotliDecoderDestroyInstance};
  const std::uint8_t* next_;
  std::size_t left_;
};

class zstd_decoder {
 public:
  explicit zstd_decoder(std::string_view in) : in_{in.data(), in.size(), 0} {}

  progress step(std::span<char>& out) {
    ZSTD_outBuffer into{out.data(), out.size(), 0};
    const auto status = ZSTD_decompressStream(state_.get(), &into, &in_);
    out = out.first(into.pos);
    if (ZSTD_isError(status) != 0) return progress::stuck;
    if (in_.pos < in_.size) return progress::more;
    if (status == 0) return progress::ended;
    return out.empty() ? progress::stuck : progress::more;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  ZSTD_inBuffer in_;
};

template <class Decoder>
decoded_start run_decoder(std::string_view encoded, std::size_t keep, std::uint64_t most) {
  Decoder decoder{encoded};
  decoded_start made;
  std::array<char, 32768> buffer;
  auto state = progress::more;
  while (state == progress::more && made.size <= most) {
    std::span<char> out{buffer};
    state = decoder.step(out);
    made.bytes.append(out.data(), std::min(out.size(), keep - made.bytes.size()));
    made.size += out.size();
  }
  made.complete = state == progress::ended;
  return made;
}

}  // namespace

std::optional<decoded_start> decode_start(std::string_view encoding, std::string_view encoded,
                                          std::size_t keep, std::uint64_t most) {
  const auto name = ascii_lower(trim(encoding));
  if (name == "gzip" || name == "x-gzip" || name == "deflate") {
    return run_decoder<zlib_decoder>(encoded, keep, most);
  }
  if (name == "br") return run_decoder<brotli_decoder>(encoded, keep, most);
  if (name == "zstd") return run_decoder<zstd_decoder>(encoded, keep, most);
  return std::nullopt;
}

}  // namespace eddy::tap
