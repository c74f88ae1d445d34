#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/message/body_stream.hpp"
#include "net/http1/http_parser.hpp"
#include "net/socket/stream.hpp"

namespace eddy::net {

/// One request or response that is being read from a connection. If its body streams, this object
/// is the stream.
class incoming_message final : public body_stream,
                               public std::enable_shared_from_this<incoming_message> {
 public:
  using body_result = result<std::shared_ptr<const payload>>;

  incoming_message(std::shared_ptr<stream> source, http_parser::subject what,
                   memory_account account);

  /// Parses what has arrived. Returns whether the head is complete.
  tl::expected<bool, protocol_error> parse_head();
  message_head& head() { return parser_.head(); }

  /// Applies another pipeline's limits to the body, or counts its memory for another user.
  void set_account(memory_account account);

  /// Returns a small body whole, waiting until `deadline` for it. Returns any other as a stream.
  future<body_result> receive_body(const header_block& headers, instant deadline);

  /// Whether all of the message has been read, so that the connection can carry another.
  bool finished() const { return parser_.done() && !buffer_in_use_; }
  bool waiting() const { return waiting_; }
  /// Why the streamed body could not be read to its end, if it could not.
  const std::optional<error>& failure() const { return failure_; }
  /// Whether the sender waits for `100 Continue` before it sends the body.
  bool expects_continue() const { return expects_continue_; }

  /// Charges for the bytes that the connection has read ahead, if the body streams.
  void count_read_ahead();
  /// Whether the bytes that have arrived stay in memory until the rest is here.
  bool buffering() const { return !streams_ || collecting_; }
  /// Fails the wait for more of the body, because the sender is under `limits.min_transfer_rate`.
  void cut_as_slow();

  /// Called before each wait for more of the body.
  std::function<void()> on_wait;
  /// Called for each piece of a streamed body.
  std::function<void()> on_progress;
  /// Called once a streamed body has been read to its end.
  std::function<void()> on_finished;

  std::optional<std::uint64_t> length() const override { return parser_.head().content_length; }
  future<result<std::string_view>> read() override;
  /// Splices more of a body of known length to `other`, as far as that needs no waiting. It
  /// invalidates the piece that was last read.
  void splice_to(stream& other);
  bool untouched() const override { return untouched_; }
  void abort() override;
  void start_collecting() override;

 private:
  fault timeout_fault() const { return is_request_ ? fault::too_slow : fault::timeout; }
  const eddy::limits& bounds() const { return account_.policy().limits; }
  /// Sets the charge to `buffered` bytes, plus the head if that is large.
  void charge(std::size_t buffered);
  void charge_for_stream();
  result<std::string_view> next_piece();
  tl::unexpected<error> record_failure(error cause);
  instant streaming_time(instant deadline) const;
  result<void> append_available(payload_builder& body);
  /// `limit` names the field of `limits` that the deadline comes from, for the error. It may be
  /// null.
  future<result<void>> await_input(instant deadline, const char* limit);
  future<body_result> await_rest(payload_builder body, instant deadline);
  body_result as_stream(payload_builder& start);

  std::shared_ptr<stream> source_;
  http_parser parser_;
  memory_account account_;
  fair_budget::reservation memory_;
  std::size_t head_bytes_ = 0;
  /// The size of the piece that the reader has a view of.
  std::size_t piece_bytes_ = 0;
  bool is_request_;
  bool expects_continue_ = false;
  bool untouched_ = true;
  bool waiting_ = false;
  bool aborted_ = false;
  bool streams_ = false;
  bool collecting_ = false;
  bool too_slow_ = false;
  /// Whether the reader may still hold a view of the connection's buffer.
  bool buffer_in_use_ = false;
  /// Body bytes that were copied out of the buffer: what had arrived when streaming began, or
  /// several small chunks joined into one piece.
  std::string joined_;
  std::optional<error> failure_;
  std::unique_ptr<char[]> detached_buffer_;
};

}  // namespace eddy::net
