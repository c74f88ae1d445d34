#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/http/address_range.hpp"
#include "core/message/memory_account.hpp"
#include "net/socket/connection_limit.hpp"
#include "net/socket/stream.hpp"

namespace eddy::net {

/// A caller's socket, and what is known about the caller.
struct caller_socket {
  std::shared_ptr<stream> link;
  std::string remote_ip;
  /// Null without TLS.
  std::shared_ptr<const tls_info> tls;
  connection_slot slot;

  /// If the peer is one of `trusted`, takes the request's client from its X-Forwarded-For.
  void identify_client(http_request& request, std::span<const address_range> trusted);

  /// Whether a slow transfer keeps others from memory or from connections.
  bool in_the_way(memory_account account, bool holds_memory) const;

  /// `more_coming` says that the caller may still be sending.
  future<void> close(bool more_coming) const;
};

/// A caller's connection in any HTTP version, as its listener sees it.
class caller_connection {
 public:
  virtual const caller_socket& socket() const = 0;

  /// When it began to wait for a request. Nothing if it is busy, or in a spare slot.
  virtual std::optional<instant> idle_since() const = 0;

  /// Closes it once its requests have been answered. A request that is on its way is still served.
  virtual void drain() = 0;
  virtual bool draining() const = 0;

 protected:
  ~caller_connection() = default;
};

}  // namespace eddy::net
