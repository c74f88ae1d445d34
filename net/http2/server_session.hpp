#pragma once

#include <memory>
#include <optional>

#include "net/http/caller_connection.hpp"
#include "net/http2/caller_stream.hpp"
#include "net/http2/session.hpp"

namespace eddy::net::http2 {

/// The server's side of HTTP/2 on one connection.
class server_session final : public session, public caller_connection {
 public:
  /// Serves the requests. It is not called once `run` has ended.
  class owner {
   public:
    /// The listener's policy, which holds until a request has been routed.
    virtual const pipeline_policy& policy() const = 0;
    /// Called when a request's head has arrived.
    virtual void on_request(std::shared_ptr<caller_stream> request) = 0;
    /// Called when a stream is cut for being under `limits.min_transfer_rate`.
    virtual void on_slow() = 0;

   protected:
    ~owner() = default;
  };

  server_session(caller_socket caller, owner& served_by);

  /// Serves the connection until it is closed.
  future<void> run();

  const caller_socket& socket() const override { return caller_; }
  caller_socket& socket() { return caller_; }
  std::optional<instant> idle_since() const override;
  void drain() override;
  bool draining() const override { return phase_ != phase::serving; }

  // These are for its streams.
  void announce(std::shared_ptr<caller_stream> request);
  std::optional<connection_slot> slot_for(std::uint32_t route);
  /// Samples the streams for as long as any waits for the caller.
  void watch_rates();
  void report_slow() { owner_.on_slow(); }

 private:
  std::shared_ptr<stream_base> accept_stream() override;
  void on_round() override;
  void on_end() override { ended_.set(); }
  void on_timeout();
  void sample_rates();

  caller_socket caller_;
  owner& owner_;
  promise<void> ended_;
  timer timeout_;
  timer next_sample_;
  /// `never` while streams are open.
  instant idle_since_ = clock::now();
  /// When the header block that is arriving must be complete.
  instant head_due_ = never;
  /// When a draining connection stops accepting streams.
  instant go_away_at_ = never;
  enum class phase : std::uint8_t { serving, announced, closing };
  phase phase_ = phase::serving;
  bool sampling_ = false;
};

}  // namespace eddy::net::http2
