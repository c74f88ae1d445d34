#pragma once

#include <string>
#include <vector>

#include "app/admin/handlers.hpp"

namespace eddy::app {

/// The admin API of one process. It is served by an ordinary pipeline, which has metrics of its own
/// that nobody reads, and which no reload replaces. Used only on the control shard.
class admin_api {
 public:
  /// Generates the token if the data directory has none. Throws if it cannot, or if the address is
  /// malformed.
  admin_api(std::string_view address, admin_host host);
  admin_api(const admin_api&) = delete;
  admin_api& operator=(const admin_api&) = delete;
  ~admin_api() = default;

  admin_router& router() { return router_; }
  const std::string& address() const { return address_; }

  /// Binds the address and starts the pipeline. With `reuse_port`, a process that is to replace
  /// this one can bind the address too.
  future<result<void>> open(bool reuse_port = false);

  /// After `open`, these must be among the listeners of each call of `listener_manager::serve`.
  const std::vector<actors::listener_config>& listeners() const { return listeners_; }

 private:
  std::string address_;
  admin_host host_;
  std::string token_;
  admin_router router_;
  std::vector<actors::listener_config> listeners_;
};

}  // namespace eddy::app
