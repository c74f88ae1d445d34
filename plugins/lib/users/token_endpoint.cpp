#include "plugins/lib/users/token_endpoint.hpp"

#include <charconv>

#include "core/plugin/http_route.hpp"
#include "core/value/json.hpp"
#include "net/http/problem.hpp"
#include "plugins/lib/http_server/credential_headers.hpp"
#include "plugins/lib/users/directory.hpp"

namespace eddy::users {
namespace {

constexpr std::size_t max_form_bytes = 4096;

http_response oauth_response(unsigned status, value::object fields) {
  constexpr const char* type = "application/json";
  http_response reply{
      status, {}, make_payload(pipeline_policy::defaults(), json::write(std::move(fields)), type)};
  reply.headers.add_trusted("Content-Type", type);
  return reply;
}

http_response oauth_error(unsigned status, const char* code, std::string_view description) {
  return oauth_response(status, {{"error", code}, {"error_description", description}});
}

http_response invalid_request(std::string_view description) {
  return oauth_error(400, "invalid_request", description);
}

http_response invalid_client(std::string_view description) {
  auto reply = oauth_error(401, "invalid_client", description);
  reply.headers.add_trusted("WWW-Authenticate", R"(Basic realm="restricted")");
  return reply;
}

http_response form_too_large() { return invalid_request("the form is larger than 4096 bytes"); }

http_response too_many_failures(duration wait) {
  auto reply = oauth_error(429, "temporarily_unavailable", "too many attempts have failed");
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(wait);
  reply.headers.add_trusted("Retry-After", std::to_string(seconds.count()));
  return reply;
}

struct token_request {
  std::string grant_type;
  client_credentials client;
};

/// Parses a token request. An error is the description for an `invalid_request` response. An empty
/// parameter counts as omitted, and an unknown parameter is ignored (RFC 6749, 3.2).
result<token_request> read_token_request(const header_block& headers, std::string_view body) {
  const auto refuse = [](std::string why) { return fail(fault::invalid, std::move(why)); };
  // A file that is posted as the form may end with a line break.
  body = body.substr(0, body.find_last_not_of("\r\n") + 1);
  const auto form = http_request{.target = '?' + std::string{body}}.query_params();
  token_request asked;
  for (const auto& [name, into] :
       {std::pair{"grant_type", &asked.grant_type}, std::pair{"client_id", &asked.client.client_id},
        std::pair{"client_secret", &asked.client.client_secret}}) {
    for (const auto& [key, text] : form) {
      if (key != name || text.empty()) continue;
      if (!std::exchange(*into, text).empty()) return refuse(key + " is repeated");
    }
  }
  if (asked.grant_type.empty()) {
    return refuse(
        "send grant_type=client_credentials, in an application/x-www-form-urlencoded body");
  }
  if (!headers.find(guards::authorization)) return asked;
  const auto field = guards::single_value(headers, guards::authorization);
  if (!field) return fail(field.error());
  // A client that renews its token may still be sending the old one.
  const auto encoded = guards::after_scheme(*field, "Basic");
  if (!encoded) return asked;
  if (!asked.client.client_secret.empty()) {
    return refuse("send the secret by Basic or in the form, not both");
  }
  asked.client = decode_basic(*encoded).value_or(client_credentials{});
  return asked;
}

class token_route final : public plugin::http_route {
 public:
  token_route(std::shared_ptr<directory> user_directory, const plugin::listen_settings& listener)
      : directory_{std::move(user_directory)} {
    static_cast<plugin::listen_settings&>(*this) = listener;
    path = path_pattern{"/api/v1/oauth/token"};
  }

  std::vector<std::string> credential_names() const override { return {}; }

  std::optional<http_response> preflight(const exchange& /*call*/) const override { return {}; }

  // This route needs no credentials, so a large body is rejected before it is read.
  std::optional<http_response> check_head(const exchange& call) const override {
    const auto digits = call.request->headers.find("Content-Length").value_or("0");
    std::uint64_t length = 0;
    std::from_chars(digits.begin(), digits.end(), length);
    if (length > max_form_bytes) return form_too_large();
    return std::nullopt;
  }

  bool checks_body() const override { return true; }
  std::optional<std::size_t> body_limit() const override { return max_form_bytes; }

  std::optional<http_response> check_body(const exchange& call,
                                          const payload& body) const override {
    if (body.bytes.size() > max_form_bytes) return form_too_large();
    const auto asked = read_token_request(call.request->headers, body.bytes);
    if (!asked) return invalid_request(asked.error().summary);
    if (asked->grant_type != "client_credentials") {
      return oauth_error(400, "unsupported_grant_type", "the only one is client_credentials");
    }
    return grant(asked->client, call);
  }

  void decorate(const http_request& /*request*/, http_response& response) const override {
    response.headers.add_trusted("Cache-Control", "no-store");
    response.headers.add_trusted("Pragma", "no-cache");
  }

  bool render_reads_body() const override { return false; }

  result<http_response> render(response /*built*/) const override {
    return fail(fault::processing, "a token request must not reach a pipeline");
  }

 private:
  http_response grant(const client_credentials& offered, const exchange& call) const {
    const auto* users = directory_->current();
    if (users == nullptr) return net::problem(503, {}, call.id);
    const auto* holder = users->with_credentials(offered);
    // All unknown IDs share one bucket of the failure limiter.
    const auto client = users->with_id(offered.client_id) != nullptr ? offered.client_id : "";
    const auto wait =
        directory_->failures.record(call.request->remote_ip, client, holder == nullptr);
    if (wait > duration::zero()) return too_many_failures(wait);
    if (holder == nullptr) {
      const auto* reason = offered.client_id.empty() || offered.client_secret.empty()
                               ? "send client_id and client_secret, by Basic or in the form"
                               : "the client ID or secret is wrong";
      guards::log_failed_login({}, path.text(), client, reason, call);
      return invalid_client(reason);
    }
    return oauth_response(200, {{"access_token", users->issue_token(*holder)},
                                {"token_type", "Bearer"},
                                {"expires_in", token_lifetime.count()}});
  }

  std::shared_ptr<directory> directory_;
};

}  // namespace

plugin::input_plan token_endpoint(std::shared_ptr<directory> user_directory,
                                  const plugin::listen_settings& listener,
                                  const config::node& written) {
  auto plan = plugin::plan_for<plugin::input>(
      {.type = token_endpoint_type, .label = token_endpoint_type, .path = "input.webhook"},
      token_route{std::move(user_directory), listener});
  plan.source = std::make_shared<plugin::provenance>(config::flat_tree{written});
  return plan;
}

}  // namespace eddy::users
