#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "net/http/caller_connection.hpp"
#include "net/http/server_stream.hpp"
#include "net/http1/incoming_message.hpp"
#include "net/socket/listener.hpp"
#include "net/socket/stream.hpp"
#include "net/socket/transfer_rate.hpp"

namespace eddy::net {

/// The server's side of HTTP/1 on one connection. It reads requests in turn, and is the
/// `server_stream` of the current one.
class server_connection final : public server_stream, public caller_connection {
 public:
  /// `on_hang_up` is called if the caller disconnects between `read_request` and `respond`.
  /// `on_slow` is called when the caller is cut for being under `limits.min_transfer_rate`.
  server_connection(scheduler& loop, accepted_socket accepted, std::function<void()> on_hang_up,
                    std::function<void()> on_slow);
  server_connection(const server_connection&) = delete;
  server_connection& operator=(const server_connection&) = delete;
  ~server_connection();

  /// Takes the client's address from the PROXY protocol header that starts the connection.
  future<result<void>> read_proxy_header(std::span<const address_range> trusted,
                                         const limits& bounds);

  future<result<void>> start_tls(const tls_context& settings, const limits& bounds);

  /// Waits for the first byte of a request. Returns false if the connection ends or times out.
  future<bool> await_request(const limits& bounds);

  /// Reads and validates the head, into `request`. After an error, the connection can only send
  /// one response and close.
  future<std::optional<protocol_error>> read_request(const pipeline_policy& policy,
                                                     http_request& request);

  /// Whether the caller speaks HTTP/2, by its TLS handshake or by what `read_request` has refused.
  bool caller_speaks_http2() const;

  /// Gives the connection up, with what has arrived on it. Only the destructor may follow.
  caller_socket hand_over();

  void set_policy(const pipeline_policy& policy) override {
    policy_ = &policy;
    request_->charge_to(account());
  }
  std::optional<budget_user> assign(std::uint32_t route) override;
  future<result<std::shared_ptr<const payload>>> read_body(
      const http_request& request, std::function<void()> on_progress) override;
  bool waiting_for_caller() const override { return request_ && request_->waiting(); }
  const std::optional<error>& body_failure() const override { return request_->failure(); }
  void send_informational(unsigned status, const header_block& headers) override;
  future<result<void>> respond(http_response response) override;
  std::uint64_t body_bytes_received() const override;
  std::uint64_t body_bytes_sent() const override;

  /// An idle connection gets a moment for one more request, which may be on its way already.
  void drain() override;
  bool draining() const override { return last_request_; }
  std::optional<instant> idle_since() const override;
  const caller_socket& socket() const override { return caller_; }
  caller_socket& socket() { return caller_; }

  /// Whether the last response was sent whole, and another request may follow it.
  bool reusable() const { return phase_ == phase::complete; }

  /// Breaks off the response, if it is streaming.
  void abort_response();

  future<void> close();

 private:
  /// Exists once the connection has had to wait for its caller within a request.
  struct rate_watch {
    rate_watch(scheduler& loop, std::function<void()> on_due)
        : next_sample{loop, std::move(on_due)} {}

    timer next_sample;
    transfer_rate rate;
    bool sampling = false;
  };

  memory_account account() const { return {*policy_, caller_.slot.user()}; }
  void watch_rate();
  void sample_rate();
  void on_unexpected_input();
  detached write_informational(std::string head);
  detached probe_half_close();
  bool can_discard_body() const;
  std::string head_of(const http_response& response, std::optional<std::uint64_t> length,
                      bool chunked) const;
  std::string_view unsent_part(std::string_view head);
  /// Returns false if the caller left, and an error if the body's source broke off.
  future<result<bool>> stream_body(const payload& body, bool chunked);
  future<bool> discard_body();

  caller_socket caller_;
  std::function<void()> on_hang_up_;
  std::function<void()> on_slow_;
  std::unique_ptr<rate_watch> rate_watch_;

  const pipeline_policy* policy_ = &pipeline_policy::defaults();
  std::shared_ptr<incoming_message> request_;
  body_stream* response_stream_ = nullptr;
  /// Where the bodies start among the connection's bytes. Nothing until a head has passed.
  std::optional<std::uint64_t> request_body_start_;
  std::optional<std::uint64_t> response_body_start_;
  instant idle_since_ = clock::now();
  enum class phase : std::uint8_t { fresh, idle, reading, handling, responding, complete };
  phase phase_ = phase::fresh;
  /// Whether it waits for the rest of a TLS handshake or of a request's head.
  bool awaits_head_ = false;
  bool too_slow_ = false;
  bool has_served_ = false;
  bool head_only_ = false;
  bool last_request_ = false;
  bool probed_ = false;
  bool first_byte_sent_ = false;
};

}  // namespace eddy::net
