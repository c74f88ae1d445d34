#include "app/replay/target.hpp"

#include "core/http/grpc.hpp"
#include "plugins/lib/compare/live_response.hpp"
#include "plugins/lib/http_client/request_builder.hpp"
#include "plugins/lib/http_client/retry_policy.hpp"

namespace eddy::app {

replay_target::replay_target(const std::string& flag, const std::string& url) {
  auto parsed = net::parse_url(url);
  if (!parsed) throw std::invalid_argument{flag + ": " + parsed.error().summary};
  url_ = std::move(*parsed);
  if (url_.target.find('?') != std::string::npos) {
    throw std::invalid_argument{flag + ": the URL may have a path, but no query"};
  }
  url_.target.resize(url_.target.find_last_not_of('/') + 1);
}

std::shared_ptr<const net::upstream_request> replay_target::addressed(
    std::shared_ptr<const net::upstream_request> request) const {
  if (url_.target.empty() && !url_.userinfo) return request;
  auto own = std::make_shared<net::upstream_request>(*request);
  own->target.insert(0, url_.target);
  if (url_.userinfo) own->headers.set("Authorization", http::basic_authorization(*url_.userinfo));
  return own;
}

future<void> replay_target::call(std::shared_ptr<const net::upstream_request> request,
                                 const call_terms& terms, tap::observation* into) {
  request = addressed(std::move(request));
  const auto start = clock::now();
  const auto deadline = later(start, terms.timeout);
  net::call_result called;
  for (const bool fresh : {false, true}) {
    net::call_options options{.deadline = [deadline] { return deadline; },
                              .fresh_connection = fresh};
    auto calling = terms.pool.call(url_.server, request, std::move(options));
    called = co_await calling;
    // A server may close an idle connection just as it is used again.
    const bool stale = !called && called.error().when == net::call_failure::stage::stale;
    if (!stale || !http::is_idempotent(request->method)) break;
  }
  result<tap::capture> body = tap::capture{};
  if (called) {
    auto reading = compare::read_body(*called, into != nullptr ? terms.keep : 0, deadline,
                                      terms.loop, terms.policy);
    body = co_await reading;
  } else {
    body = fail(std::move(called.error().cause));
  }
  const auto elapsed = clock::now() - start;
  if (body) {
    ++statuses[grpc::effective_status(called->status, called->headers, *called->body)];
    durations.add(std::chrono::duration<double, std::milli>{elapsed}.count());
  } else if (failures++ == 0) {
    first_failure = body.error().summary;
  }
  if (into == nullptr) co_return;
  into->elapsed = elapsed;
  compare::observe(called ? std::move(*called) : http_response{}, std::move(body), *into);
}

bool replay_target::unreachable() const {
  constexpr std::size_t enough_failures = 20;
  return statuses.empty() && failures >= enough_failures;
}

}  // namespace eddy::app
