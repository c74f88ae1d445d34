#pragma once

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/http/http_response.hpp"
#include "net/http/http_pool.hpp"

/// What a service says when it turns a request down.
namespace eddy::http {

/// Copies the Retry-After of a 429 or a 503, up to `longest`, to `failure`.
void note_retry_after(unsigned status, const header_block& headers, duration longest,
                      error& failure);

/// Adds the start of an answer's text to the failure's reason, and not to its summary, which is
/// logged. The credentials of `sent` are masked. A body that streams is used up.
future<void> quote_error_body(std::shared_ptr<const payload> body,
                              const net::upstream_request& sent, error& failure,
                              const pipeline_policy& policy, scheduler& loop, instant deadline);

}  // namespace eddy::http
