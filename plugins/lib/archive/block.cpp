#include "plugins/lib/archive/block.hpp"

#include <array>
#include <cstring>

#include <boost/endian/arithmetic.hpp>
#include <xxhash.h>

#include "core/encoding/encoder.hpp"

namespace eddy::archive {
namespace {

/// Later versions keep the size and both ends of this, so that this one can tell them from damage.
struct stored_header {
  std::array<char, block_header::mark.size()> mark;
  boost::endian::little_uint32_t version, records, frame_bytes, text_bytes;
  boost::endian::little_int64_t first, last;
  boost::endian::little_uint32_t frame_checksum, own_checksum;

  std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }
  std::string_view checked_bytes() const {
    return bytes().substr(0, sizeof *this - sizeof own_checksum);
  }
};
static_assert(sizeof(stored_header) == block_header::size);

std::uint32_t checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(XXH3_64bits(bytes.data(), bytes.size()));
}

}  // namespace

std::string block_header::encode() const {
  stored_header stored{{},         version,        records, frame_bytes, text_bytes, times.first,
                       times.last, frame_checksum, 0};
  mark.copy(stored.mark.data(), mark.size());
  stored.own_checksum = checksum(stored.checked_bytes());
  return std::string{stored.bytes()};
}

std::optional<block_header> block_header::decode(std::string_view bytes) {
  if (bytes.size() < size || !bytes.starts_with(mark)) return std::nullopt;
  stored_header stored{};
  std::memcpy(&stored, bytes.data(), size);
  if (stored.own_checksum != checksum(stored.checked_bytes())) return std::nullopt;
  return block_header{stored.version,
                      stored.records,
                      stored.frame_bytes,
                      stored.text_bytes,
                      {stored.first, stored.last},
                      stored.frame_checksum};
}

std::string encode_block(std::string_view lines, time_span times) {
  const auto frame = encode_whole(compression::zstd, lines);
  const block_header header{.records = static_cast<std::uint32_t>(std::ranges::count(lines, '\n')),
                            .frame_bytes = static_cast<std::uint32_t>(frame.size()),
                            .text_bytes = static_cast<std::uint32_t>(lines.size()),
                            .times = times,
                            .frame_checksum = checksum(frame)};
  return header.encode() + frame;
}

bool block_decoder::decode(const block_header& header, std::string_view frame, std::string& out) {
  if (checksum(frame) != header.frame_checksum) return false;
  if (!zstd_) zstd_ = make_decoder(compression::zstd);
  const auto start = out.size();
  out.resize(start + header.text_bytes);
  const auto done = zstd_->step(frame, std::span{out}.subspan(start));
  if (done.complete && done.given == header.text_bytes) return true;
  zstd_.reset();
  out.resize(start);
  return false;
}

}  // namespace eddy::archive
