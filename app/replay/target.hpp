#pragma once

#include <map>
#include <memory>
#include <string>

#include "net/http/http_pool.hpp"
#include "net/http/url.hpp"
#include "plugins/lib/archive/latency.hpp"
#include "plugins/lib/tap/record.hpp"

namespace eddy::app {

/// A service that `eddy replay` calls. Use it on the thread of its pool's loop.
class replay_target {
 public:
  /// Throws std::invalid_argument, naming `flag`, if the URL is malformed.
  replay_target(const std::string& flag, const std::string& url);

  struct call_terms {
    net::http_pool& pool;
    scheduler& loop;
    const pipeline_policy& policy;
    duration timeout;
    /// How much of a response's body to keep.
    std::size_t keep;
  };

  /// Sends a request once, follows no redirect, and puts the response or a failure in `into`,
  /// unless that is null.
  future<void> call(std::shared_ptr<const net::upstream_request> request, const call_terms& terms,
                    tap::observation* into);

  /// The URL without its credentials.
  std::string name() const { return url_.server.base_url() + url_.target; }
  const std::string& authority() const { return url_.server.authority; }

  /// Whether it has failed so many calls, and responded to none, that going on is pointless.
  bool unreachable() const;

  /// How many responses had each status. A gRPC status counts as the HTTP status that means the
  /// same.
  std::map<unsigned, std::size_t> statuses;
  archive::latency durations;
  std::size_t failures = 0;
  std::string first_failure;

 private:
  std::shared_ptr<const net::upstream_request> addressed(
      std::shared_ptr<const net::upstream_request> request) const;

  /// Its target is the base path, without a final slash.
  net::url url_;
};

}  // namespace eddy::app
