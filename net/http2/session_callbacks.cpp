#include "net/http2/session_callbacks.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "net/http2/field_list.hpp"

namespace eddy::net::http2 {
namespace {

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

bool ends_stream(const nghttp2_frame& frame) {
  return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
         (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

}  // namespace

const nghttp2_session_callbacks* session::callbacks::table() {
  static const auto* const shared = [] {
    nghttp2_session_callbacks* made = nullptr;
    if (nghttp2_session_callbacks_new(&made) != 0) throw std::bad_alloc{};
    nghttp2_session_callbacks_set_on_begin_frame_callback(made, begin_frame);
    nghttp2_session_callbacks_set_on_begin_headers_callback(made, begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(made, field);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(made, data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(made, frame_received);
    nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(made, invalid_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(made, frame_sent);
    nghttp2_session_callbacks_set_on_frame_not_send_callback(made, frame_not_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(made, stream_closed);
    nghttp2_session_callbacks_set_send_data_callback(made, send_data);
    return made;
  }();
  return shared;
}

const nghttp2_data_provider session::callbacks::body_provider{{}, measure_data};

stream_base* session::callbacks::find(nghttp2_session* library, std::int32_t id) {
  return static_cast<stream_base*>(nghttp2_session_get_stream_user_data(library, id));
}

// nghttp2 would ignore a request whose ID was skipped, and its caller would wait in vain.
int session::callbacks::begin_frame(nghttp2_session* /*library*/, const nghttp2_frame_hd* head,
                                    void* self) {
  auto& own = *static_cast<session*>(self);
  if (head->type != NGHTTP2_HEADERS || !own.is_server_) return 0;
  auto& [previous, latest] = own.last_ids_;
  if (head->stream_id > latest) {
    previous = std::exchange(latest, head->stream_id);
  } else if (head->stream_id > previous && head->stream_id < latest) {
    own.terminate(error_code::protocol, "a stream's ID is lower than that of an earlier stream");
  }
  return 0;
}

int session::callbacks::begin_headers(nghttp2_session* library, const nghttp2_frame* frame,
                                      void* self) {
  auto& own = *static_cast<session*>(self);
  const auto id = frame->hd.stream_id;
  if (frame->hd.type != NGHTTP2_HEADERS) return 0;
  if (own.is_server_ && frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
    own.attach(own.accept_stream(), id);
    own.reading_fields_ = own.streams_.back().get();
    nghttp2_session_set_stream_user_data(library, id, own.reading_fields_);
  } else {
    own.reading_fields_ = find(library, id);
  }
  return 0;
}

int session::callbacks::field(nghttp2_session* /*library*/, const nghttp2_frame* /*frame*/,
                              const std::uint8_t* name, std::size_t name_size,
                              const std::uint8_t* value, std::size_t value_size,
                              std::uint8_t /*flags*/, void* self) {
  auto& own = *static_cast<session*>(self);
  auto* const reading = own.reading_fields_;
  if (reading == nullptr) return 0;
  reading->add_field(text_of(name, name_size), text_of(value, value_size));
  // A few bytes can name the same large field again and again, and nghttp2 would check each copy.
  if (reading->block_size() <= 2 * own.bounds_.max_header_bytes + write_size) return 0;
  reading->malformed_ = "the header is larger than limits.max_header_bytes";
  own.reset(*reading, error_code::enhance_your_calm);
  own.count_overhead();
  return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

int session::callbacks::data(nghttp2_session* library, std::uint8_t /*flags*/, std::int32_t id,
                             const std::uint8_t* bytes, std::size_t size, void* self) {
  nghttp2_session_consume_connection(library, size);
  if (auto* const target = find(library, id)) {
    target->in_.append(text_of(bytes, size));
    target->bytes_received_ += size;
    static_cast<session*>(self)->notify(*target);
  }
  return 0;
}

int session::callbacks::frame_received(nghttp2_session* library, const nghttp2_frame* frame,
                                       void* self) {
  auto& own = *static_cast<session*>(self);
  const auto type = frame->hd.type;
  if (type == NGHTTP2_HEADERS || type == NGHTTP2_DATA) {
    own.reading_fields_ = nullptr;
    if (frame->hd.length == 0 && !ends_stream(*frame)) {
      own.count_overhead();
    } else {
      own.allowance_.earn();
    }
    auto* const target = find(library, frame->hd.stream_id);
    if (target == nullptr) return 0;
    if (type == NGHTTP2_HEADERS) target->end_header_block();
    if (ends_stream(*frame)) target->end_input();
    own.notify(*target);
  } else if (type != NGHTTP2_RST_STREAM && type != NGHTTP2_WINDOW_UPDATE) {
    own.has_settings_ |= type == NGHTTP2_SETTINGS;
    own.shutdown_seen_ |= type == NGHTTP2_PING && (frame->hd.flags & NGHTTP2_FLAG_ACK) != 0;
    own.count_overhead();
  }
  return 0;
}

int session::callbacks::invalid_frame(nghttp2_session* library, const nghttp2_frame* frame,
                                      int code, void* self) {
  auto& own = *static_cast<session*>(self);
  own.count_overhead();
  if (auto* const target = find(library, frame->hd.stream_id)) {
    target->malformed_ = nghttp2_strerror(code);
    // nghttp2 has queued a reset or a GOAWAY. Nothing more of the stream may be passed on.
    own.detach(*target, error_code::protocol);
  }
  return 0;
}

int session::callbacks::frame_sent(nghttp2_session* library, const nghttp2_frame* frame,
                                   void* self) {
  auto& own = *static_cast<session*>(self);
  const auto id = frame->hd.stream_id;
  if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != 0 && own.failure_.empty()) {
    own.failure_ = text_of(frame->goaway.opaque_data, frame->goaway.opaque_data_len);
    own.failure_.insert(0, own.failure_.empty() ? "an HTTP/2 protocol error" : "HTTP/2: ");
  }
  auto* const source = ends_stream(*frame) ? find(library, id) : nullptr;
  if (source == nullptr) return 0;
  source->sent_all_ = true;
  source->on_sent();
  // Until the peer's head has come, that is all that anyone waits for.
  if (source->head_done_) own.notify(*source);
  return 0;
}

int session::callbacks::frame_not_sent(nghttp2_session* library, const nghttp2_frame* frame,
                                       int /*code*/, void* self) {
  auto& own = *static_cast<session*>(self);
  // nghttp2 itself closes a request that it could not send, as refused.
  if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat == NGHTTP2_HCAT_REQUEST) return 0;
  if (auto* const source = find(library, frame->hd.stream_id)) {
    own.reset(*source, error_code::internal);
  }
  return 0;
}

int session::callbacks::stream_closed(nghttp2_session* library, std::int32_t id, std::uint32_t code,
                                      void* self) {
  if (auto* const closed = find(library, id)) {
    static_cast<session*>(self)->detach(*closed, error_code{code});
  }
  return 0;
}

ssize_t session::callbacks::measure_data(nghttp2_session* library, std::int32_t id,
                                         std::uint8_t* /*buffer*/, std::size_t room,
                                         std::uint32_t* flags, nghttp2_data_source* /*source*/,
                                         void* /*self*/) {
  auto* const source = find(library, id);
  if (source == nullptr) return NGHTTP2_ERR_DEFERRED;
  const auto left = source->out_.unsent().size();
  const bool last = left <= room && source->out_.last_piece();
  if (left == 0 && !last) return NGHTTP2_ERR_DEFERRED;
  *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
  if (last) {
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (const auto trailers = source->trailers(); !trailers.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      const auto fields = field_list({{}, trailers, {}}, false);
      nghttp2_submit_trailer(library, id, fields.data(), fields.size());
    }
  }
  return static_cast<ssize_t>(std::min(left, room));
}

int session::callbacks::send_data(nghttp2_session* library, nghttp2_frame* frame,
                                  const std::uint8_t* header, std::size_t size,
                                  nghttp2_data_source* /*source*/, void* self) {
  constexpr std::size_t frame_header_size = 9;
  auto& own = *static_cast<session*>(self);
  auto& source = *find(library, frame->hd.stream_id);
  own.output_.append(text_of(header, frame_header_size))
      .append(source.out_.unsent().substr(0, size));
  source.out_.advance(size);
  source.bytes_sent_ += size;
  own.allowance_.earn();
  if (source.out_.wants_piece()) own.notify(source);
  return own.output_.size() < write_size ? 0 : NGHTTP2_ERR_PAUSE;
}

}  // namespace eddy::net::http2
