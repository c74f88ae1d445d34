#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/message/body_stream.hpp"

namespace eddy::net::http2 {

/// The body that one stream sends. It reads a streamed source one piece at a time, and only when
/// the last piece has left, so the peer's window is back-pressure on the source.
class outgoing_body {
 public:
  void start(std::shared_ptr<const payload> body);

  /// Null once the body is no longer sent.
  const std::shared_ptr<const payload>& source() const { return source_; }

  /// The next bytes to send. Empty if there are none now.
  std::string_view unsent() const;
  void advance(std::size_t bytes);

  /// Whether nothing follows `unsent`.
  bool last_piece() const { return source_ended_ && (resent_ == kept_.size() || piece_.empty()); }

  bool wants_piece() const;
  /// Reads the source's next piece, or notes its `failure`. Requires `wants_piece`.
  future<void> read_piece();
  bool reading() const { return reading_; }
  const std::optional<error>& failure() const { return failure_; }

  /// After a failure, lets the body end as if the source had.
  void end_early() { source_ended_ = true; }

  /// Keeps a copy of what is sent of a streamed source, for `rewind`, while `account` has room.
  void keep_for_resending(memory_account account);
  void stop_keeping();

  /// Starts again from the first byte. Returns false if that is no longer possible.
  bool rewind();

  /// Lets go of the source.
  void stop();

 private:
  void keep(std::string_view sent);

  std::shared_ptr<const payload> source_;
  std::string_view piece_;
  /// What has been sent of a streamed source, and how much of that has been sent again.
  std::string kept_;
  std::size_t resent_ = 0;
  /// Set while `kept_` holds all that has been sent.
  std::optional<memory_account> keeping_;
  fair_budget::reservation kept_memory_;
  std::optional<error> failure_;
  bool source_ended_ = false;
  bool reading_ = false;
};

}  // namespace eddy::net::http2
