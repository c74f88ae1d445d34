#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "net/http2/fields.hpp"
#include "net/http2/incoming_body.hpp"
#include "net/http2/outgoing_body.hpp"

namespace eddy::net::http2 {

class session;

/// The error codes of RFC 9113 that eddy sends or tells apart.
// NOLINTNEXTLINE(performance-enum-size): a peer may send any 32-bit code.
enum class error_code : std::uint32_t {
  none = 0,
  protocol = 1,
  internal = 2,
  refused_stream = 7,
  cancel = 8,
  enhance_your_calm = 11,
};

/// One HTTP/2 stream, on either side: a head and a body in each direction.
///
/// nghttp2 may not be called back into, so its callbacks only note what has happened. The session
/// calls `dispatch` afterwards, and only that resumes coroutines.
class stream_base : public std::enable_shared_from_this<stream_base> {
 public:
  stream_base(const stream_base&) = delete;
  stream_base& operator=(const stream_base&) = delete;
  virtual ~stream_base() = default;

  bool is_open() const { return open_; }

  /// The body bytes that have been sent and received.
  std::uint64_t bytes_moved() const { return bytes_received_ + bytes_sent_; }

  /// Closes the stream with RST_STREAM, unless it is closed already.
  void reset(error_code code);

  /// Lets the peer send this many more bytes.
  void give_credit(std::size_t bytes);

  /// Called before each wait for more of the incoming body.
  virtual void on_wait(bool /*expects_continue*/) {}

  /// Called when nobody will read the rest of the incoming body.
  virtual void abandon_body() { in_.discard(); }

 protected:
  stream_base(scheduler& loop, memory_account account, bool is_server)
      : in_{*this, loop, account, is_server}, is_server_{is_server} {}

  /// Called from a callback, with a whole header block in `head_`. Returns false if it was a 1xx,
  /// which another head follows.
  virtual bool on_head() { return true; }

  /// Called from a callback, when the last of `out_` has left.
  virtual void on_sent() {}

  /// Called after anything else has happened on the stream.
  virtual void on_event() = 0;

  /// Called when `out_` has a `failure`.
  virtual void on_source_failure() = 0;

  /// The trailers to send, once `out_` has ended.
  virtual header_block trailers() const = 0;

  /// Starts to read the next piece of `out_`, if that is due.
  void pull();

  // NOLINTBEGIN(*-non-private-member-variables-in-classes): the session and both sides share these.
  std::shared_ptr<session> session_;
  received_fields head_;
  incoming_body in_;
  outgoing_body out_;
  /// How the stream was closed. Empty if its connection ended first.
  std::optional<error_code> closed_with_;
  /// What was wrong with the peer's frames, if that closed the stream.
  std::string malformed_;
  std::uint64_t bytes_received_ = 0;
  std::uint64_t bytes_sent_ = 0;
  bool head_done_ = false;
  bool sent_all_ = false;
  // NOLINTEND(*-non-private-member-variables-in-classes)

 private:
  friend session;

  void add_field(std::string_view name, std::string_view value);
  std::size_t block_size() const { return trailers_ ? trailers_->size : head_.size; }
  void end_header_block();
  void end_input();
  void dispatch();
  detached read_piece();

  /// Set from its closing until that has been dispatched.
  std::shared_ptr<stream_base> self_;
  std::unique_ptr<received_fields> trailers_;
  std::int32_t id_ = 0;
  /// Its place among the session's streams.
  std::size_t index_ = 0;
  bool is_server_;
  bool open_ = false;
  bool queued_ = false;
};

}  // namespace eddy::net::http2
