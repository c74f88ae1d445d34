#pragma once

#include <memory>
#include <vector>

#include "net/http/upstream_request.hpp"
#include "net/http/url.hpp"
#include "net/http2/client_session.hpp"

namespace eddy::net::http2 {

/// One call to an upstream over HTTP/2. If a server refuses it, it can be sent again on any
/// connection.
class upstream_stream final : public stream_base {
 public:
  upstream_stream(scheduler& loop, std::shared_ptr<const pipeline_policy> policy, budget_user user,
                  std::shared_ptr<const upstream_request> request);

  /// Sends the request on a connection that has room, and reads the response. The upload may go on
  /// after a streamed response has begun. The arguments must outlive the call.
  future<call_result> call(client_session& connection, const origin& server,
                           const call_options& options);

  /// Returns true if the server has said that it did not process the request, and all of its body
  /// can still be sent. `call` may then be repeated.
  bool rewind_if_refused();

  void abandon_body() override;

 private:
  bool on_head() override;
  void on_sent() override { request_->being_sent = false; }
  void on_event() override;
  void on_source_failure() override { reset(error_code::cancel); }
  header_block trailers() const override { return request_->trailers(*policy_); }

  result<void> send(client_session& connection, const origin& server);
  /// Call it when a wait has reached the deadline. Returns false if the call is out of time.
  future<bool> has_more_time(const call_options& options);
  std::optional<call_failure> local_failure(const call_options& options) const;
  call_failure no_response(const client_session& connection, bool reused) const;
  future<call_result> read_response(const call_options& options);

  std::shared_ptr<const pipeline_policy> policy_;
  std::shared_ptr<const upstream_request> request_;
  event progress_;
  /// The 1xx responses that have not been passed on yet.
  std::vector<received_fields> informational_;
  bool is_grpc_;
};

}  // namespace eddy::net::http2
