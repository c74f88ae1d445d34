#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "core/async/semaphore.hpp"
#include "core/http/http_response.hpp"
#include "core/plugin/body_use.hpp"
#include "core/plugin/host.hpp"
#include "plugins/lib/http_client/client_settings.hpp"
#include "plugins/lib/http_client/response_use.hpp"

namespace eddy::http {

/// Calls a service for a component: balancing, pooling, retries and their safety.
///
/// Copies share what is known about the upstreams, and each has connections of its own.
class client : public client_settings {
 public:
  plugin::body_use body_use() const;

  /// Why a call would fail now. Safe from any thread.
  std::optional<error> known_refusal() const;

  /// Throws std::runtime_error if the TLS settings or the key of `jwt` cannot be used.
  void connect(const plugin::host& here);

  /// Whether a batch goes as one multipart request, and not as a request for each message.
  bool joins(const batch& messages) const;

  /// Sends `messages[index]`, or all of them if they are joined. A response holds one message,
  /// without metadata. If there is a failure too, the status does not count as delivered.
  future<outcome> call(const batch& messages, std::size_t index, answer_use use,
                       const plugin::host& here) const;

  /// Notes an answer's status, and the headers that `extract_headers` asks for, in `keys`.
  void record_answer(const response& received, eddy::metadata& keys) const;

 private:
  class attempts;

  struct shared_state {
    std::once_flag init_once;
    std::atomic<bool> ready = false;
    std::shared_ptr<upstream_set> servers;
    std::optional<semaphore> permits;
    token_source tokens;
    std::string jwt_authorization;
  };

  std::shared_ptr<shared_state> shared_ = std::make_shared<shared_state>();
  std::shared_ptr<net::http_pool> pool_;
  metrics::meter retries_meter_;
  metrics::meter in_flight_meter_;
};

}  // namespace eddy::http
