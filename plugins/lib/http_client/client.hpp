#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "bloblang/batch_memo.hpp"
#include "core/async/semaphore.hpp"
#include "core/http/http_response.hpp"
#include "core/plugin/body_use.hpp"
#include "core/plugin/host.hpp"
#include "plugins/lib/http_client/client_settings.hpp"
#include "plugins/lib/http_client/response_use.hpp"

namespace eddy::http {

/// The HTTP client behind every component that calls a service. It builds requests, balances them
/// over upstreams, pools connections and retries.
///
/// Each shard has its own copy. The copies share an `upstream_group`, the `max_in_flight` limit and
/// access tokens.
class client : public client_settings {
 public:
  /// How much of a message's body must be in memory before `call`. A body that may be sent twice
  /// cannot be streamed.
  plugin::body_use body_use() const;

  /// Returns the error that a call would get now because every upstream is down or the queue is
  /// full. Safe from any thread.
  std::optional<error> known_failure() const;

  /// Whether no server responds, not even to a probe.
  bool servers_are_silent() const;

  /// Creates this shard's pool. The first copy to connect also creates the shared state and starts
  /// the health checks. Throws std::runtime_error if the TLS settings or the key of `jwt` are
  /// unusable.
  void connect(const plugin::host& here);

  /// Whether a batch is sent as one multipart request, instead of one request for each message.
  bool sends_as_multipart(const batch& messages) const;

  /// Sends `messages[index]`, or the whole batch if `joins(messages)`. The outcome's response holds
  /// one message, without metadata. An error status yields both a response and a failure.
  /// Calls for one batch may share `memo`.
  future<outcome> call(const batch& messages, std::size_t index, response_use use,
                       const plugin::host& here,
                       bloblang::batch_memo::results* memo = nullptr) const;

  /// Copies a response's status, and the headers that `extract_headers` selects, into `keys`.
  void set_response_metadata(const response& received, eddy::metadata& keys) const;

 private:
  class attempts;

  upstream_ref make_own_group() const;
  const std::shared_ptr<const balancer>& current_balancer() const;

  /// The state that the copies on all shards share.
  struct shared_state {
    std::mutex opening;
    /// Set once `servers` and `permits` exist.
    std::atomic<bool> ready = false;
    upstream_ref group;
    std::shared_ptr<upstream_set> servers;
    /// Enforces `max_in_flight` and `max_queued`.
    std::optional<semaphore> permits;
    token_source tokens;
    std::string jwt_authorization;
  };

  std::shared_ptr<shared_state> shared_ = std::make_shared<shared_state>();
  std::shared_ptr<net::http_pool> pool_;
  /// This shard's copy of `shared_->servers->current()`.
  mutable std::shared_ptr<const balancer> balancer_;
  mutable unsigned balancer_version_ = 0;
  metrics::meter retries_meter_;
  metrics::meter in_flight_meter_;
};

}  // namespace eddy::http
