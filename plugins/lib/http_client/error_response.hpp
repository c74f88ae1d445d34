#pragma once

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/http/http_response.hpp"
#include "net/http/http_pool.hpp"

/// Reads the details of an upstream's error response into an `error`.
namespace eddy::http {

/// Copies the Retry-After of a 429 or a 503 to `failure`, capped at `longest`.
void set_retry_after(unsigned status, const header_block& headers, duration longest,
                     error& failure);

/// Quotes the start of an error body in the failure's reason, with the credentials of `sent`
/// masked. The summary is left alone, because it is logged. Consumes a streamed body.
future<void> quote_error_body(std::shared_ptr<const payload> body,
                              const net::upstream_request& sent, error& failure,
                              const pipeline_policy& policy, scheduler& loop, instant deadline);

}  // namespace eddy::http
