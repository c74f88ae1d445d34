#include "app/archive/frame_reader.hpp"

namespace eddy::app {

using archive::block_header;

std::size_t frame_reader::produce(std::span<char> room) {
  while (unread_.empty()) {
    if (in_damage_ && !skip_damage()) return 0;
    if (!plain_ && !source_->have(1)) return 0;
    if (!plain_ && source_->starts_with(block_header::mark)) {
      read_block();
    } else if (const auto count = read_plain(room); count != 0) {
      return count;
    }
  }
  const auto count = unread_.copy(room.data(), room.size());
  unread_.remove_prefix(count);
  return count;
}

void frame_reader::read_block() {
  source_->have(block_header::size);
  const auto header = block_header::decode(source_->data());
  if (!header || header->version != archive::segment_version) give_up_frame();
  const auto size = block_header::size + header->frame_bytes;
  if (!source_->have(size)) give_up_frame();
  const auto frame = source_->data().substr(block_header::size, header->frame_bytes);
  block_text_.clear();
  if (!header->is_seal() && !blocks_.decode(*header, frame, block_text_)) give_up_frame();
  unread_ = block_text_;
  source_->consume(size);
}

std::size_t frame_reader::read_plain(std::span<char> room) {
  if (!plain_) plain_ = make_decoder(compression::zstd);
  const auto made = plain_->step(source_->data(), room);
  if (made.invalid) give_up_frame();
  source_->consume(made.taken);
  if (made.complete) {
    plain_.reset();
  } else if (made.given == 0 && made.taken == 0 && !source_->fill()) {
    give_up_frame();
  }
  return made.given;
}

bool frame_reader::skip_damage() {
  const auto mark = block_header::mark;
  for (auto data = source_->data(); data.find(mark) == std::string_view::npos;
       data = source_->data()) {
    source_->consume(data.size() - std::min(data.size(), mark.size()));
    if (!source_->fill()) return false;
  }
  source_->consume(source_->data().find(mark));
  in_damage_ = false;
  return true;
}

void frame_reader::give_up_frame() {
  // A bad block must not be found again.
  if (!plain_) source_->consume(1);
  plain_.reset();
  in_damage_ = true;
  throw formats::read_error{fault::invalid, "a frame is damaged"};
}

}  // namespace eddy::app
