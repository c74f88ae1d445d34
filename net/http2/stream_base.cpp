#include "net/http2/stream_base.hpp"

#include <utility>

#include "net/http2/session.hpp"

namespace eddy::net::http2 {

void stream_base::reset(error_code code) {
  if (open_) session_->reset(*this, code);
}

void stream_base::give_credit(std::size_t bytes) {
  if (open_ && bytes != 0) session_->give_credit(*this, bytes);
}

void stream_base::add_field(std::string_view name, std::string_view value) {
  const auto limit = session_->bounds().max_header_bytes;
  if (!head_done_)
    return head_.add(
        name, value,
        is_server_ ? received_fields::subject::request : received_fields::subject::response, limit);
  if (!trailers_) trailers_ = std::make_unique<received_fields>();
  trailers_->add(name, value, received_fields::subject::trailers, limit);
}

void stream_base::end_header_block() {
  if (head_done_ || !on_head()) return;
  head_done_ = true;
  in_.begin(head_);
}

void stream_base::end_input() {
  if (trailers_ && trailers_->size > session_->bounds().max_header_bytes) {
    return in_.cut(error{is_server_ ? fault::invalid : fault::refused,
                         "the trailer is larger than limits.max_header_bytes"});
  }
  in_.end(trailers_ ? std::move(trailers_->headers) : header_block{});
}

void stream_base::dispatch() {
  const auto alive = std::move(self_);
  queued_ = false;
  if (!open_) session_.reset();
  on_event();
  in_.wake();
  pull();
}

void stream_base::pull() {
  if (open_ && out_.wants_piece()) read_piece();
}

detached stream_base::read_piece() {
  const auto self = shared_from_this();
  auto reading = out_.read_piece();
  co_await reading;
  if (out_.failure()) co_return on_source_failure();
  if (open_) session_->resume(*this);
}

}  // namespace eddy::net::http2
