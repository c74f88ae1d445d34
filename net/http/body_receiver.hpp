#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "core/async/future.hpp"
#include "core/message/payload.hpp"

namespace eddy::net {

/// Decides whether an arriving body is waited for, or passed on as a stream. Each HTTP version
/// supplies the bytes.
class body_receiver {
 public:
  using body_result = result<std::shared_ptr<const payload>>;

  body_receiver(const body_receiver&) = delete;
  body_receiver& operator=(const body_receiver&) = delete;

  /// Returns a small body whole, waiting until `deadline` for it. Returns any other as a stream.
  future<body_result> receive_body(const header_block& headers, instant deadline);

  bool waiting() const { return waiting_; }

  /// Why the streamed body could not be read to its end, if it could not.
  const std::optional<error>& failure() const { return failure_; }

  /// Whether the sender waits for `100 Continue` before it sends the body.
  bool expects_continue() const { return expects_continue_; }

  /// Whether the bytes that have arrived stay in memory until the rest is here.
  bool buffering() const { return !streams_ || collecting_; }

 protected:
  body_receiver(memory_account account, bool is_request)
      : account_{account}, is_request_{is_request} {}
  ~body_receiver() = default;

  /// What a version knows about the body before it is read.
  struct arrival {
    /// The length, if the sender declared it or all of the body is here.
    std::optional<std::uint64_t> length;
    /// Whether nothing is left to append.
    bool taken = false;
  };

  virtual arrival state() const = 0;
  /// Moves the bytes that have arrived to `body`. Returns whether the body has ended.
  virtual result<bool> append_available(payload_builder& body) = 0;
  /// `limit` names the field of `limits` that the deadline comes from, for the error. It may be
  /// null.
  virtual future<result<void>> await_input(instant deadline, const char* limit) = 0;
  /// Returns the stream that yields `start`, and then the rest. It fills `trailers` at the end.
  virtual std::shared_ptr<body_stream> start_stream(std::string start,
                                                    std::shared_ptr<header_block>& trailers) = 0;
  /// Called when a whole body has been taken. Returns its trailers.
  virtual header_block finish_whole() = 0;

  /// As `await_input`, for as long as a stream may be silent. `idle_timeout` is the reader's own.
  future<result<void>> await_piece(duration idle_timeout);
  /// The error for a wait that ended without input.
  error wait_failure(bool timed_out, const char* limit) const;
  fault timeout_fault() const { return is_request_ ? fault::too_slow : fault::timeout; }
  const eddy::limits& bounds() const { return account_.policy().limits; }
  tl::unexpected<error> record_failure(error cause);

  /// Sets the charge to `buffered` bytes, plus the head if that is large.
  void charge(std::size_t buffered);
  /// Applies another pipeline's limits to the body, or counts its memory for another user.
  void charge_to(memory_account account);

  // NOLINTBEGIN(*-non-private-member-variables-in-classes): both versions drive this state.
  memory_account account_;
  std::size_t head_bytes_ = 0;
  bool is_request_;
  bool expects_continue_ = false;
  bool waiting_ = false;
  bool streams_ = false;
  bool collecting_ = false;
  bool too_slow_ = false;
  // NOLINTEND(*-non-private-member-variables-in-classes)

 private:
  instant streaming_time(bool has_length, instant deadline) const;
  future<body_result> await_rest(payload_builder body, bool has_length, instant deadline);
  body_result as_whole(payload_builder& all);
  body_result as_stream(payload_builder& start);

  fair_budget::reservation memory_;
  std::optional<error> failure_;
};

}  // namespace eddy::net
