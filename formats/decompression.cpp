#include <algorithm>
#include <bit>
#include <new>
#include <optional>

#define ZLIB_CONST
#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>
#include <bzlib.h>
#include <fmt/core.h>
#include <lz4frame.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include "formats/compression.hpp"

namespace eddy::formats {
namespace {

constexpr std::string_view snappy_stream_start{"\xff\x06\x00\x00sNaPpY", 10};

read_error bad_compression(compression algorithm, std::string_view state) {
  const auto* named = std::ranges::find(compressions, algorithm, &named_compression::algorithm);
  return {fault::invalid, fmt::format("the {} data is {}", named->name, state)};
}

/// Drives a library that takes some bytes and gives some at each call.
class stream_decoder : public byte_reader {
 public:
  stream_decoder(compression algorithm, byte_reader& source)
      : algorithm_{algorithm}, source_{source} {}

 protected:
  struct progress {
    std::size_t taken = 0;
    std::size_t given = 0;
    /// Whether a stream has just ended. The next call starts another.
    bool complete = false;
  };

  virtual progress step(std::string_view in, std::span<char> out) = 0;

  [[noreturn]] void corrupt() const { throw bad_compression(algorithm_, "invalid"); }

 private:
  std::size_t produce(std::span<char> room) final {
    for (;;) {
      if (complete_ && !source_.have(1)) return 0;
      const auto made = step(source_.data(), room);
      source_.consume(made.taken);
      complete_ = made.complete;
      if (made.given != 0) return made.given;
      if (made.taken == 0 && !complete_ && !source_.fill()) {
        throw bad_compression(algorithm_, "cut short");
      }
    }
  }

  compression algorithm_;
  byte_reader& source_;
  bool complete_ = false;
};

class zlib_decoder final : public stream_decoder {
 public:
  zlib_decoder(compression algorithm, byte_reader& source, int window_bits)
      : stream_decoder{algorithm, source} {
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
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) corrupt();
    if (status == Z_STREAM_END) inflateReset(&stream_);
    return {in.size() - stream_.avail_in, out.size() - stream_.avail_out, status == Z_STREAM_END};
  }

  z_stream stream_{};
};

class bzip2_decoder final : public stream_decoder {
 public:
  using stream_decoder::stream_decoder;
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
    if (status != BZ_OK && status != BZ_STREAM_END) corrupt();
    if (status == BZ_STREAM_END) BZ2_bzDecompressEnd(&stream_);
    return {in.size() - stream_.avail_in, out.size() - stream_.avail_out, status == BZ_STREAM_END};
  }

  bz_stream stream_{};
};

class lz4_decoder final : public stream_decoder {
 public:
  explicit lz4_decoder(byte_reader& source) : stream_decoder{compression::lz4, source} {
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
    if (LZ4F_isError(wanted) != 0) corrupt();
    made.complete = wanted == 0;
    return made;
  }

  LZ4F_dctx* context_ = nullptr;
};

class zstd_decoder final : public stream_decoder {
 public:
  explicit zstd_decoder(byte_reader& source) : stream_decoder{compression::zstd, source} {
    if (context_ == nullptr) throw std::bad_alloc{};
  }
  ~zstd_decoder() override { ZSTD_freeDCtx(context_); }

 private:
  progress step(std::string_view in, std::span<char> out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const auto wanted = ZSTD_decompressStream(context_, &to, &from);
    if (ZSTD_isError(wanted) != 0) corrupt();
    return {from.pos, to.pos, wanted == 0};
  }

  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

/// Nothing for an invalid block, whose header may claim any size.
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
class snappy_decoder final : public stream_decoder {
 public:
  explicit snappy_decoder(byte_reader& source) : stream_decoder{compression::snappy, source} {}

 private:
  static constexpr std::size_t field_size = 4;

  static std::uint32_t field_at(std::string_view bytes) {
    return boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(bytes.data()));
  }

  progress step(std::string_view in, std::span<char> out) override {
    progress made;
    if (unread_.empty()) {
      if (in.size() < field_size) return made;
      if (!started_ && field_at(in) != field_at(snappy_stream_start)) corrupt();
      const std::size_t length = field_at(in) >> 8U;
      if (in.size() < field_size + length) return made;
      started_ = true;
      unpack(field_at(in) & 0xffU, in.substr(field_size, length));
      made.taken = field_size + length;
    }
    made.given = unread_.copy(out.data(), out.size());
    unread_.remove_prefix(made.given);
    made.complete = unread_.empty();
    return made;
  }

  void unpack(unsigned type, std::string_view content) {
    constexpr std::size_t longest_chunk = std::size_t{1} << 17U;
    constexpr unsigned first_skippable = 0x80;
    if (type >= first_skippable) return;
    if (type > 1 || content.size() < field_size || content.size() > longest_chunk) corrupt();
    const auto block = content.substr(field_size);
    if (type == 0 && !snappy_block_size(block)) corrupt();
    chunk_ = type == 0 ? unpack_snappy_block(block) : std::string{block};
    boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> crc32c;
    crc32c.process_bytes(chunk_.data(), chunk_.size());
    const auto sum = static_cast<std::uint32_t>(crc32c.checksum());
    if (std::rotr(sum, 15) + 0xa282ead8U != field_at(content)) corrupt();
    unread_ = chunk_;
  }

  bool started_ = false;
  std::string chunk_;
  std::string_view unread_;
};

}  // namespace

std::unique_ptr<byte_reader> decompressing(compression algorithm, byte_reader& source) {
  switch (algorithm) {
    case compression::gzip:
      return std::make_unique<zlib_decoder>(algorithm, source, MAX_WBITS + 16);
    case compression::zlib:
      return std::make_unique<zlib_decoder>(algorithm, source, MAX_WBITS);
    case compression::flate:
      return std::make_unique<zlib_decoder>(algorithm, source, -MAX_WBITS);
    case compression::lz4:
      return std::make_unique<lz4_decoder>(source);
    case compression::zstd:
      return std::make_unique<zstd_decoder>(source);
    case compression::bzip2:
      return std::make_unique<bzip2_decoder>(algorithm, source);
    case compression::snappy:
      break;
  }
  return std::make_unique<snappy_decoder>(source);
}

result<void> decompress(compression algorithm, std::string_view bytes, const inflation_sink& sink) {
  try {
    if (algorithm == compression::snappy && !bytes.starts_with(snappy_stream_start)) {
      const auto size = snappy_block_size(bytes);
      if (!size) throw bad_compression(algorithm, "invalid");
      if (auto room = sink.reserve(*size); !room) return room;
      return sink.append(unpack_snappy_block(bytes));
    }
    memory_reader source{bytes};
    const auto decoder = decompressing(algorithm, source);
    for (; decoder->fill(); decoder->consume(decoder->data().size())) {
      if (auto kept = sink.append(decoder->data()); !kept) return kept;
    }
    return {};
  } catch (const read_error& problem) {
    return fail(problem.kind, problem.what());
  }
}

}  // namespace eddy::formats
