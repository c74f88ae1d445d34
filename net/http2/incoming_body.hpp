#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/message/body_stream.hpp"
#include "net/http/body_receiver.hpp"
#include "net/http2/event.hpp"
#include "net/http2/fields.hpp"

namespace eddy::net::http2 {

class stream_base;

/// The body that arrives on one stream. The peer gets credit for more only as it is read, so it
/// never holds more than the stream's window.
class incoming_body final : public body_receiver {
 public:
  incoming_body(stream_base& owner, scheduler& loop, memory_account account, bool is_request)
      : body_receiver{account, is_request}, owner_{owner}, arrival_{loop} {}

  using body_receiver::charge_to;
  const memory_account& account() const { return account_; }

  // nghttp2's callbacks call these, so they resume no coroutine.
  void begin(const received_fields& head);
  void append(std::string_view bytes);
  void end(header_block trailers);
  /// Makes reads fail once the bytes that are here have been read. The first cause stays.
  void cut(std::optional<error> cause = std::nullopt);

  /// Resumes the reader after any of the above.
  void wake();

  bool ended() const { return ended_; }

  /// Fails the wait for more, because the sender is under `limits.min_transfer_rate`.
  void cut_as_slow();

  /// Fails any read, drops what is here and what follows, and frees the charge.
  void discard();

  /// Called for each piece of a streamed body.
  std::function<void()> on_progress;

 private:
  class reader;

  arrival state() const override;
  result<bool> append_available(payload_builder& body) override;
  future<result<void>> await_input(instant deadline, const char* limit) override;
  std::shared_ptr<body_stream> start_stream(std::string start,
                                            std::shared_ptr<header_block>& trailers) override;
  header_block finish_whole() override { return std::move(trailers_); }

  future<result<std::string_view>> read(duration idle_timeout);
  void charge_for_buffers();

  stream_base& owner_;
  event arrival_;
  std::optional<std::uint64_t> declared_;
  std::string buffer_;
  /// The piece that the reader has a view of.
  std::string piece_;
  /// How much of `buffer_`, and of `piece_`, the peer has no credit back for.
  std::size_t buffer_owed_ = 0;
  std::size_t piece_owed_ = 0;
  header_block trailers_;
  std::shared_ptr<header_block> streamed_trailers_;
  std::optional<error> cut_by_;
  bool announces_trailers_ = false;
  bool ended_ = false;
  bool discarded_ = false;
  bool untouched_ = true;
};

}  // namespace eddy::net::http2
