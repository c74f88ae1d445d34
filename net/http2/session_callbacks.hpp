#pragma once

#include <nghttp2/nghttp2.h>

#include "net/http2/session.hpp"

namespace eddy::net::http2 {

/// What nghttp2 calls while it reads and writes. None of these may resume a coroutine.
struct session::callbacks {
  /// The table of them, which all sessions share.
  static const nghttp2_session_callbacks* table();

  /// Gives nghttp2 the body of whichever stream it is submitted with.
  static const nghttp2_data_provider body_provider;

 private:
  static stream_base* find(nghttp2_session* library, std::int32_t id);

  static int begin_frame(nghttp2_session* library, const nghttp2_frame_hd* head, void* self);
  static int begin_headers(nghttp2_session* library, const nghttp2_frame* frame, void* self);
  static int field(nghttp2_session* library, const nghttp2_frame* frame, const std::uint8_t* name,
                   std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                   std::uint8_t flags, void* self);
  static int data(nghttp2_session* library, std::uint8_t flags, std::int32_t id,
                  const std::uint8_t* bytes, std::size_t size, void* self);
  static int frame_received(nghttp2_session* library, const nghttp2_frame* frame, void* self);
  static int invalid_frame(nghttp2_session* library, const nghttp2_frame* frame, int code,
                           void* self);
  static int frame_sent(nghttp2_session* library, const nghttp2_frame* frame, void* self);
  static int frame_not_sent(nghttp2_session* library, const nghttp2_frame* frame, int code,
                            void* self);
  static int stream_closed(nghttp2_session* library, std::int32_t id, std::uint32_t code,
                           void* self);
  static ssize_t measure_data(nghttp2_session* library, std::int32_t id, std::uint8_t* buffer,
                              std::size_t room, std::uint32_t* flags, nghttp2_data_source* source,
                              void* self);
  static int send_data(nghttp2_session* library, nghttp2_frame* frame, const std::uint8_t* header,
                       std::size_t size, nghttp2_data_source* source, void* self);
};

/// The session writes once it has gathered this much.
inline constexpr std::size_t write_size = std::size_t{64} << 10U;

}  // namespace eddy::net::http2
