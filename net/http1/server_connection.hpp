#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/http/http_response.hpp"
#include "net/http1/incoming_message.hpp"
#include "net/socket/listener.hpp"
#include "net/socket/stream.hpp"

namespace eddy::net {

/// The server's side of HTTP/1 on one connection: requests in turn, each answered before the next.
class server_connection {
 public:
  /// `on_hang_up` is called when the caller goes away between `read_request` and `respond`.
  server_connection(scheduler& loop, accepted_socket accepted, std::function<void()> on_hang_up);

  future<result<void>> start_tls(const tls_context& settings, const limits& bounds);

  /// Waits for a request to begin. False when the connection is over.
  future<bool> await_request(const limits& bounds);

  /// Reads the head into `request` and checks it. After an error, `respond` ends the connection.
  future<std::optional<protocol_error>> read_request(const pipeline_policy& policy,
                                                     http_request& request);

  /// Puts the rest of this request under other rules than its head was read with.
  void set_policy(const pipeline_policy& policy) {
    policy_ = &policy;
    request_->set_policy(policy);
  }

  /// The body, which may stream. While it does, `on_progress` is called for each piece.
  future<result<std::shared_ptr<const payload>>> read_body(const http_request& request,
                                                           std::function<void()> on_progress);

  /// Whether the request is held up by its own body.
  bool waiting_for_caller() const { return request_ && request_->waiting(); }

  const std::optional<error>& body_failure() const { return request_->failure(); }

  /// Sends a 1xx.
  detached send_informational(unsigned status, header_block headers);

  /// Says whether another request may follow. An error means that a streamed body broke off.
  future<result<bool>> respond(http_response response);

  /// Makes the current request the last. An idle connection gets a moment for one more, since its
  /// caller may be sending it already.
  void drain();

  /// Breaks off a response that is streaming.
  void cut_stream();

  future<void> close();

 private:
  struct framing;

  void on_unawaited();
  detached probe_caller();
  bool can_skip_body() const;
  std::string head_of(const http_response& response, const framing& frame) const;
  std::string_view unsent_part(std::string_view head);
  future<result<bool>> stream_body(body_stream& body, bool chunked);
  future<bool> skip_body();

  std::shared_ptr<stream> stream_;
  std::string remote_ip_;
  std::shared_ptr<const tls_info> tls_;
  usage_counter::reservation slot_;
  std::function<void()> on_hang_up_;

  const pipeline_policy* policy_ = &pipeline_policy::defaults();
  std::shared_ptr<incoming_message> request_;
  body_stream* streaming_out_ = nullptr;
  instant idle_since_ = clock::now();
  enum class phase : std::uint8_t { fresh, idle, reading, handling, responding };
  phase phase_ = phase::fresh;
  bool head_only_ = false;
  bool last_request_ = false;
  bool probed_ = false;
  bool first_byte_sent_ = false;
};

}  // namespace eddy::net
