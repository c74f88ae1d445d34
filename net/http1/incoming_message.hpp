#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/message/body_stream.hpp"
#include "net/http/body_receiver.hpp"
#include "net/http1/http_parser.hpp"
#include "net/socket/stream.hpp"

namespace eddy::net {

/// One request or response that is being read from a connection. If its body streams, this object
/// is the stream.
class incoming_message final : public body_stream,
                               public body_receiver,
                               public std::enable_shared_from_this<incoming_message> {
 public:
  incoming_message(std::shared_ptr<stream> source, http_parser::subject what,
                   memory_account account);

  /// Parses what has arrived. Returns whether the head is complete.
  tl::expected<bool, protocol_error> parse_head();
  message_head& head() { return parser_.head(); }

  using body_receiver::charge_to;

  /// Whether all of the message has been read, so that the connection can carry another.
  bool finished() const { return parser_.done() && !buffer_in_use_; }
  /// Charges for the bytes that the connection has read ahead, if the body streams.
  void count_read_ahead();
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
  arrival state() const override { return {length(), parser_.done()}; }
  result<bool> append_available(payload_builder& body) override;
  future<result<void>> await_input(instant deadline, const char* limit) override;
  std::shared_ptr<body_stream> start_stream(std::string start,
                                            std::shared_ptr<header_block>& trailers) override;
  header_block finish_whole() override;

  void charge_for_stream();
  result<std::string_view> next_piece();

  std::shared_ptr<stream> source_;
  http_parser parser_;
  /// The size of the piece that the reader has a view of.
  std::size_t piece_bytes_ = 0;
  bool untouched_ = true;
  bool aborted_ = false;
  /// Whether the reader may still hold a view of the connection's buffer.
  bool buffer_in_use_ = false;
  /// Body bytes that were copied out of the buffer: what had arrived when streaming began, or
  /// several small chunks joined into one piece.
  std::string joined_;
  /// Null unless a chunked body streams.
  std::shared_ptr<header_block> trailers_;
  std::unique_ptr<char[]> detached_buffer_;
};

}  // namespace eddy::net
