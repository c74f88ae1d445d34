#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "core/async/scheduler.hpp"
#include "core/base/error.hpp"
#include "net/tls/tls.hpp"

namespace eddy::net {

/// A listener's TLS settings, which are reloaded when their files change.
class server_certificate : public std::enable_shared_from_this<server_certificate> {
 public:
  struct files {
    std::string chain;
    std::string key;
    std::string client_roots;  ///< Empty when callers need no certificate.

    bool operator==(const files&) const = default;
  };

  /// Blocks on the disk.
  static result<std::shared_ptr<server_certificate>> load(files paths);

  /// Returns the current settings. At most once a second, it has the files read again in the
  /// background. Safe from any shard.
  tls_context current(scheduler& loop);

  /// The roots that must have issued a client certificate. Empty if callers need none.
  std::string client_roots();

 private:
  result<void> reload();

  files paths_;
  std::atomic<instant> next_check_;
  std::mutex mutex_;
  files contents_;
  tls_context settings_;
};

}  // namespace eddy::net
