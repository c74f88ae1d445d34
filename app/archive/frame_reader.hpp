#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "formats/byte_reader.hpp"
#include "plugins/lib/archive/block.hpp"

namespace eddy::app {

inline constexpr std::string_view zstd_magic = "\x28\xb5\x2f\xfd";

/// Decompresses any mix of a segment's blocks and plain zstd frames, without seeking. It throws
/// `formats::read_error` at damage, and can then be read on from the next block.
class frame_reader final : public formats::byte_reader {
 public:
  /// `source` must outlive it.
  explicit frame_reader(formats::byte_reader& source) : source_{&source} {}

 private:
  std::size_t produce(std::span<char> room) override;
  void read_block();
  std::size_t read_plain(std::span<char> room);
  /// Returns false if there is no other block.
  bool skip_damage();
  [[noreturn]] void give_up_frame();

  formats::byte_reader* source_;
  archive::block_decoder blocks_;
  std::string block_text_;
  std::string_view unread_;
  /// Set within a plain frame.
  std::unique_ptr<decoder> plain_;
  bool in_damage_ = false;
};

}  // namespace eddy::app
