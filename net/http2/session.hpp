#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/base/limits.hpp"
#include "net/http2/frame_allowance.hpp"
#include "net/http2/stream_base.hpp"
#include "net/socket/stream.hpp"

struct nghttp2_session;

namespace eddy::net::http2 {

/// A head to send. The names in `pseudo` and `added` must be literals in lower case, and their
/// fields with an empty value are left out.
struct outgoing_head {
  std::initializer_list<header> pseudo;
  const header_block& headers;
  std::initializer_list<header> added;
};

/// One HTTP/2 connection, on either side. It moves bytes between the socket and nghttp2, and
/// passes nghttp2's events to the streams.
///
/// All that is submitted in one turn of the loop leaves in one write. The connection's own window
/// is given back at once, so a stream that nobody reads holds up no other.
class session : public std::enable_shared_from_this<session> {
 public:
  /// How much a peer may send on a stream before any of it is read.
  static constexpr std::size_t stream_window = std::size_t{256} << 10U;

  session(const session&) = delete;
  session& operator=(const session&) = delete;
  virtual ~session();

  /// The limits at the time when the connection was opened.
  const limits& bounds() const { return bounds_; }

  /// Why the connection ended, if it has.
  const std::string& failure() const { return failure_; }

  // These are for streams. With `has_body`, the stream's `out_` follows the head.
  void send_request(stream_base& opened, const outgoing_head& head, bool has_body);
  void send_response(stream_base& own, const outgoing_head& head, bool has_body);
  void send_informational(stream_base& own, const outgoing_head& head);
  /// Sends more of a body that had run dry.
  void resume(stream_base& own);
  void give_credit(stream_base& own, std::size_t bytes);
  void reset(stream_base& own, error_code code);

 protected:
  session(std::shared_ptr<stream> socket, const limits& bounds, bool is_server);

  /// Sends the settings, and reads whatever has arrived already.
  void start();

  /// Returns the stream for a request that begins. Called from a callback.
  virtual std::shared_ptr<stream_base> accept_stream() { return nullptr; }
  /// Called after each round of events, until the connection ends.
  virtual void on_round() = 0;
  /// Called once, when all streams are closed and nothing more will be read or written.
  virtual void on_end() = 0;

  /// Tells a client to open no more streams, and accepts those that are on their way.
  void announce_shutdown();
  /// Accepts no more streams. The connection ends when the open ones have.
  void go_away();
  /// Sends GOAWAY, and ends the connection with all its streams.
  void terminate(error_code code, std::string why);
  /// Ends the connection without a word.
  void end(std::string why);

  bool ended() const { return ended_; }
  /// Whether the peer has answered `announce_shutdown`, and so has seen it.
  bool shutdown_seen() const { return shutdown_seen_; }
  bool has_settings() const { return has_settings_; }
  /// Whether a header block has begun and not ended. No other frame can come meanwhile.
  bool within_header_block() const { return reading_fields_ != nullptr; }
  /// Whether a client may still open streams, apart from `peers_stream_limit`.
  bool accepts_streams() const;
  std::size_t peers_stream_limit() const;
  std::uint64_t reads() const { return reads_; }
  const std::vector<std::shared_ptr<stream_base>>& streams() const { return streams_; }
  scheduler& loop() const { return socket_->loop(); }

 private:
  struct callbacks;
  class flush_batch;
  struct releaser {
    void operator()(nghttp2_session* library) const;
  };

  void attach(std::shared_ptr<stream_base> opened, std::int32_t id);
  void detach(stream_base& closed, std::optional<error_code> code);
  void notify(stream_base& changed);
  void count_overhead();
  void receive();
  void flush_soon();
  /// Moves frames from nghttp2 to `output_`, until that is large enough to write.
  void gather();
  /// Writes `output_`. If that has to wait, it calls `after_write` once more at its end.
  detached write();
  /// Tells the streams what has left, and decides what the connection does next.
  void after_write();
  void dispatch();

  std::shared_ptr<stream> socket_;
  limits bounds_;
  std::unique_ptr<nghttp2_session, releaser> library_;
  std::vector<std::shared_ptr<stream_base>> streams_;
  /// The streams that await `dispatch`. Those that have left `streams_` own themselves until then.
  std::vector<stream_base*> changed_;
  stream_base* reading_fields_ = nullptr;
  /// The IDs of the last two streams that a caller began.
  std::pair<std::int32_t, std::int32_t> last_ids_;
  std::string output_;
  std::string failure_;
  frame_allowance allowance_;
  std::uint64_t reads_ = 0;
  bool is_server_;
  bool flush_posted_ = false;
  /// Whether the last write left frames with nghttp2.
  bool has_more_ = false;
  bool dispatching_ = false;
  bool has_settings_ = false;
  bool shutdown_seen_ = false;
  bool ended_ = false;
};

}  // namespace eddy::net::http2
