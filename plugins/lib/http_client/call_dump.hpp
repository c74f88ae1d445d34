#pragma once

#include "core/config/codec.hpp"
#include "core/plugin/host.hpp"
#include "net/http/http_pool.hpp"

namespace eddy::http {

/// Logs requests and responses for debugging, as `dump_request_log_level` asks.
struct call_dump {
  log::level level = log::level::off;

  bool enabled() const { return level != log::level::off && log::enabled(level); }

  /// Logs one attempt, with credentials masked and the first 4 KiB of each buffered body.
  /// `response` is null if the attempt got none.
  void write(const net::origin& server, const net::upstream_request& request,
             const http_response* response, const exchange& origin, const plugin::host& here) const;
};

}  // namespace eddy::http

template <>
struct eddy::config::codec<eddy::http::call_dump> {
  static value_type type() { return codec<std::string>::type(); }
  static bool read(const node& source, http::call_dump& out, context& ctx);
};
