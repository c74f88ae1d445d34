#pragma once

#include <memory>

#include "net/http/http_pool.hpp"
#include "plugins/lib/http_client/client_settings.hpp"

namespace eddy::http {

struct outgoing_request {
  /// Empty when it is for one of the component's own upstreams.
  std::optional<net::origin> server;
  std::shared_ptr<net::upstream_request> request;
};

/// The request for `messages[index]`, or with `joined`, for all the messages as one multipart body.
result<outgoing_request> build_request(const client_settings& settings, const batch& messages,
                                       std::size_t index, bool joined, bool for_processor);

/// The value of an Authorization header.
std::string basic_authorization(std::string_view user_and_password);

}  // namespace eddy::http
