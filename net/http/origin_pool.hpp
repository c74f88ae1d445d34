#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "net/http/http_pool.hpp"
#include "net/http1/upstream_call.hpp"
#include "net/http2/shared_connections.hpp"

namespace eddy::net {

/// The connections of an `http_pool` to one origin: idle ones of HTTP/1, and shared ones of HTTP/2.
/// Calls in flight keep it alive, even past its owner.
class origin_pool final : public idle_connections,
                          public std::enable_shared_from_this<origin_pool> {
 public:
  origin_pool(http_pool& owner, const origin& server);

  future<call_result> call(const origin& server, std::shared_ptr<const upstream_request> request,
                           call_options&& options);

  /// Opens a connection. Unless `any_version` is set, it must speak HTTP/1.
  future<result<std::shared_ptr<stream>>> open(const origin& server, bool any_version,
                                               instant deadline);

  /// It also takes a connection of either version that has just been opened.
  void keep(std::shared_ptr<stream> connection, duration server_timeout) override;

  /// Closes expired connections, or all if the host's name is gone. Returns the next expiry.
  instant sweep(instant now);

  /// Call it when the owner ends.
  void detach();

  bool empty() const { return idle_.empty() && shared_.empty(); }

 private:
  struct entry {
    std::shared_ptr<stream> connection;
    instant expires;
  };

  using shared_result = result<std::shared_ptr<http2::client_session>>;

  bool speaks_http2(const stream& connection) const;
  std::shared_ptr<http2::client_session> add_shared(std::shared_ptr<stream> connection);
  /// Returns the most recently used HTTP/1 connection that is still usable, or null.
  std::shared_ptr<stream> take();
  void close_unusable(instant expired_by);
  void count_idle(std::ptrdiff_t change) const;
  future<call_result> connect_and_call(const origin& server,
                                       std::shared_ptr<const upstream_request> request,
                                       call_options options);
  future<call_result> call_shared(const origin& server,
                                  std::shared_ptr<const upstream_request> request,
                                  call_options options);
  /// Opens an HTTP/2 connection, or waits for the one that is being opened. Returns null if the
  /// server no longer speaks HTTP/2.
  future<shared_result> connect_shared(const origin& server, instant deadline);

  http_pool* owner_;
  std::shared_ptr<const pipeline_policy> policy_;
  std::shared_ptr<connector> connector_;
  host_port name_;
  bool h2c_;
  bool offers_http2_;
  /// Whether the origin chose HTTP/2 when it last had the choice.
  bool multiplexes_;
  bool name_gone_ = false;
  std::vector<entry> idle_;
  /// Set while an HTTP/2 connection is being opened: the other calls that wait for it.
  std::optional<std::vector<promise<result<void>>>> awaiting_connection_;
  http2::shared_connections shared_{[this](std::ptrdiff_t change) { count_idle(change); }};
};

}  // namespace eddy::net
