#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/async/scheduler.hpp"
#include "core/base/error.hpp"
#include "core/plugin/listen_settings.hpp"
#include "net/tls/tls.hpp"

namespace eddy::net {

/// A listener's TLS settings, which are reloaded when their files change.
class server_certificate : public std::enable_shared_from_this<server_certificate> {
 public:
  /// Blocks on the disk.
  static result<std::shared_ptr<server_certificate>> load(const plugin::listen_settings& listener);

  /// Returns the current settings. At most once a second, it has the files read again in the
  /// background. Safe from any shard.
  tls_context current(scheduler& loop);

  /// The roots that must have issued a client certificate. Empty if callers need none.
  std::string client_roots();

 private:
  result<void> reload();
  result<tls_identity> read_identity(std::size_t index) const;

  std::vector<plugin::certificate_files> paths_;
  std::string client_ca_file_;
  std::string ciphers_;
  std::atomic<instant> next_check_;
  std::mutex mutex_;
  /// The last usable contents of each of `paths_`.
  std::vector<tls_identity> identities_;
  std::string client_roots_;
  tls_context settings_;
};

}  // namespace eddy::net
