#include "net/http/grpc_reply.hpp"

#include <string>
#include <utility>

#include "core/value/json.hpp"
#include "net/http/problem.hpp"

namespace eddy::net {
namespace {

/// Returns the reason that a problem gives, with the request ID by which the log has more.
std::string reason_of(const http_response& response) {
  const auto parsed = json::parse(response.body->bytes, limits{}.max_json_depth);
  const auto field = [&](std::string_view name) {
    const auto* found = parsed && parsed->is_object() ? parsed->find(name) : nullptr;
    return found != nullptr && found->is_string() ? std::string{found->text()} : std::string{};
  };
  const auto detail = field("detail");
  const auto id = field("request_id");
  return (detail.empty() ? field("title") : detail) + (id.empty() ? "" : " (request " + id + ")");
}

}  // namespace

void translate_for_grpc(http_response& response) {
  const auto* body = response.body.get();
  if (body != nullptr && (body->stream || grpc::is_content_type(body->content_type))) return;
  const bool is_problem = body != nullptr && body->content_type == problem_type;
  if (is_problem) {
    const auto fields = grpc::status_fields(grpc::code_for(response.status), reason_of(response));
    for (const auto& [name, text] : fields) response.headers.set(name, text);
    response.body = nullptr;
  } else if (response.status == 200 && (body == nullptr || body->bytes.empty())) {
    auto empty_message = std::make_shared<payload>(grpc::frame(""));
    empty_message->trailers = std::make_shared<header_block>(grpc::status_fields(grpc::code::ok));
    response.body = std::move(empty_message);
  } else {
    return;
  }
  response.status = 200;
  response.headers.set("Content-Type", grpc::content_type);
}

}  // namespace eddy::net
