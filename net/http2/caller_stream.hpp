#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "net/http/server_stream.hpp"
#include "net/http2/stream_base.hpp"
#include "net/socket/connection_limit.hpp"
#include "net/socket/transfer_rate.hpp"

namespace eddy::net::http2 {

class server_session;

/// One request of an HTTP/2 caller, and its response.
class caller_stream final : public stream_base, public server_stream {
 public:
  caller_stream(server_session& connection, scheduler& loop, memory_account account);

  /// Moves the head to `request`, and validates it.
  std::optional<protocol_error> take_request(http_request& request);

  /// Called if the caller resets the stream, or disconnects, before `respond`.
  std::function<void()> on_hang_up;

  void set_policy(const pipeline_policy& policy) override;
  std::optional<budget_user> assign(std::uint32_t route) override;
  future<result<std::shared_ptr<const payload>>> read_body(
      const http_request& request, std::function<void()> on_progress) override;
  bool waiting_for_caller() const override { return in_.waiting(); }
  const std::optional<error>& body_failure() const override { return in_.failure(); }
  void send_informational(unsigned status, const header_block& headers) override;
  future<result<void>> respond(http_response response) override;
  bool caller_left() const override { return !sent_all_; }
  std::uint64_t body_bytes_received() const override { return bytes_received_; }
  std::uint64_t body_bytes_sent() const override { return bytes_sent_; }
  /// Other requests share the connection, so it stays.
  void drain() override {}

  /// Breaks off the response, if it is streaming.
  void abort_response();

  /// Call it when the request has been handled. The pipeline may still hold the stream's body.
  void finish();

  /// Judges the caller's pace, once in each `transfer_rate::sample_period`. Returns whether the
  /// stream still waits for the caller.
  bool sample();

 private:
  void on_wait(bool expects_continue) override;
  void on_event() override;
  void on_source_failure() override;
  header_block trailers() const override;
  const limits& request_limits() const { return in_.account().policy().limits; }

  server_session& connection_;
  /// The request counts as a connection, since it may need one to its upstream.
  connection_slot slot_;
  event closing_;
  transfer_rate rate_;
  std::uint64_t moved_at_sample_ = 0;
  /// How long the caller has taken none of the response, or has gone on sending after its end.
  duration stalled_for_{};
  bool announced_ = false;
  bool responding_ = false;
  bool head_only_ = false;
  bool is_grpc_ = false;
};

}  // namespace eddy::net::http2
