#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/http/address_range.hpp"
#include "net/http/server_stream.hpp"
#include "net/http1/incoming_message.hpp"
#include "net/socket/listener.hpp"
#include "net/socket/stream.hpp"
#include "net/socket/transfer_rate.hpp"

namespace eddy::net {

/// The server's side of HTTP/1 on one connection. It reads requests in turn, and is the
/// `server_stream` of the current one.
class server_connection final : public server_stream {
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

  /// If the peer is one of `trusted`, takes the request's client from its X-Forwarded-For.
  void identify_client(http_request& request, std::span<const address_range> trusted);

  void set_policy(const pipeline_policy& policy) override {
    policy_ = &policy;
    request_->set_account(account());
  }
  std::optional<budget_user> assign(std::uint32_t route) override;
  future<result<std::shared_ptr<const payload>>> read_body(
      const http_request& request, std::function<void()> on_progress) override;
  bool waiting_for_caller() const override { return request_ && request_->waiting(); }
  const std::optional<error>& body_failure() const override { return request_->failure(); }
  void send_informational(unsigned status, const header_block& headers) override;
  future<result<void>> respond(http_response response) override;

  /// An idle connection gets a moment for one more request, which may be on its way already.
  void drain() override;
  bool draining() const { return last_request_; }

  /// When the connection began to wait for a request. Nothing if it is busy, or in a spare slot.
  std::optional<instant> idle_since() const;
  const connection_slot& slot() const { return slot_; }
  const std::string& remote_ip() const { return remote_ip_; }

  /// Whether the last response was sent whole, and another request may follow it.
  bool reusable() const { return phase_ == phase::complete; }

  /// Breaks off the response, if it is streaming.
  void abort_response();

  future<void> close();

 private:
  struct framing;

  /// Exists once the connection has had to wait for its caller within a request.
  struct rate_watch {
    rate_watch(scheduler& loop, std::function<void()> on_due)
        : next_sample{loop, std::move(on_due)} {}

    timer next_sample;
    transfer_rate rate;
    bool sampling = false;
  };

  memory_account account() const { return {*policy_, slot_.user()}; }
  void watch_rate();
  void sample_rate();
  void on_unexpected_input();
  detached write_informational(std::string head);
  detached probe_half_close();
  bool can_discard_body() const;
  std::string head_of(const http_response& response, const framing& frame) const;
  std::string_view unsent_part(std::string_view head);
  /// Returns false if the caller left, and an error if the body's source broke off.
  future<result<bool>> stream_body(body_stream& body, bool chunked);
  future<bool> discard_body();

  std::shared_ptr<stream> stream_;
  std::string remote_ip_;
  std::shared_ptr<const tls_info> tls_;
  connection_slot slot_;
  std::function<void()> on_hang_up_;
  std::function<void()> on_slow_;
  std::unique_ptr<rate_watch> rate_watch_;

  const pipeline_policy* policy_ = &pipeline_policy::defaults();
  std::shared_ptr<incoming_message> request_;
  body_stream* response_stream_ = nullptr;
  instant idle_since_ = clock::now();
  enum class phase : std::uint8_t { fresh, idle, reading, handling, responding, complete };
  phase phase_ = phase::fresh;
  /// Whether it waits for the rest of a TLS handshake or of a request's head.
  bool awaits_head_ = false;
  bool too_slow_ = false;
  bool head_only_ = false;
  bool last_request_ = false;
  bool probed_ = false;
  bool first_byte_sent_ = false;
};

}  // namespace eddy::net
