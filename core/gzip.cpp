#include "core/gzip.hpp"

#include <array>
#include <memory>
#include <new>

#define ZLIB_CONST
#include <zlib.h>

namespace eddy {

result<void> gunzip(std::string_view compressed, payload_builder& out) {
  constexpr int gzip_or_zlib_header = 32;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + gzip_or_zlib_header) != Z_OK) throw std::bad_alloc{};
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup{&stream, inflateEnd};
  stream.next_in = reinterpret_cast<const Bytef*>(compressed.data());
  stream.avail_in = static_cast<uInt>(compressed.size());

  std::array<char, 32768> piece;
  for (;;) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      return fail(fault::invalid, "the body does not match its Content-Encoding");
    }
    if (auto kept = out.append({piece.data(), piece.size() - stream.avail_out}); !kept) return kept;
    if (status == Z_STREAM_END) {
      if (stream.avail_in == 0) return {};
      inflateReset(&stream);  // Several members may follow each other.
    }
  }
}

}  // namespace eddy
