#include "net/http/problem.hpp"

#include "core/value/json.hpp"
#include "net/http1/http_parser.hpp"

namespace eddy::net {

unsigned status_for(fault kind) {
  switch (kind) {
    case fault::invalid:
      return 400;
    case fault::too_large:
      return 413;
    case fault::too_slow:
      return 408;
    case fault::processing:
      break;
    case fault::refused:
    case fault::delivery:
      return 502;
    case fault::unavailable:
      return 503;
    case fault::timeout:
      return 504;
  }
  return 500;
}

http_response problem(unsigned status, std::string_view detail, const request_id& id) {
  value body{value::object{
      {"status", status}, {"title", reason_phrase(status)}, {"request_id", id.text()}}};
  if (status < 500) body.set("detail", detail);

  http_response response{
      status, {}, make_payload(pipeline_policy::defaults(), json::write(body), problem_type)};
  response.headers.add_trusted("Content-Type", problem_type);
  response.headers.add_trusted("X-Request-Id", id.text());
  if (status == 503) response.headers.add_trusted("Retry-After", "1");
  return response;
}

http_response failure_reply(const error& cause, const exchange& call, const plugin::host& input) {
  return failure_reply(status_for(cause.kind), cause, call, input);
}

http_response failure_reply(unsigned status, const error& cause, const exchange& call,
                            const plugin::host& input) {
  const auto severity = status >= 500 ? log::level::error : log::level::debug;
  input.log(severity, "request failed", &call,
            {{"status", std::to_string(status)}, {"error", cause.summary}});
  return problem(status, cause.reason(), call.id);
}

}  // namespace eddy::net
