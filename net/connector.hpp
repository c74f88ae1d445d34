#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/error.hpp"
#include "core/future.hpp"
#include "net/address.hpp"
#include "net/stream.hpp"
#include "net/url.hpp"

namespace eddy::net {

/// Opens connections for one shard. Names are looked up on another thread, and cached.
class connector {
 public:
  /// `tls` is needed for https origins only.
  connector(scheduler& loop, std::optional<tls_context> tls) : loop_{&loop}, tls_{std::move(tls)} {}

  future<result<std::shared_ptr<stream>>> connect(origin to, instant deadline);

 private:
  using addresses = result<std::vector<socket_address>>;
  struct name_entry;

  future<addresses> resolve(const origin& name, instant deadline);
  static detached refresh(scheduler& loop, std::shared_ptr<name_entry> entry, host_port name);

  scheduler* loop_;
  std::optional<tls_context> tls_;
  std::unordered_map<std::string, std::shared_ptr<name_entry>> names_;
};

}  // namespace eddy::net
