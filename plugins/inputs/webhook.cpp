#include "core/base/text.hpp"
#include "core/plugin/lint.hpp"
#include "core/plugin/registry.hpp"
#include "net/http/problem.hpp"
#include "plugins/lib/http_server/body_schema.hpp"
#include "plugins/lib/http_server/listen_settings.hpp"
#include "plugins/lib/http_server/webhook_route.hpp"
#include "plugins/lib/responses/renderer.hpp"
#include "plugins/lib/users/directory.hpp"
#include "plugins/lib/users/token_endpoint.hpp"
#include "plugins/lib/users/user_auth.hpp"

namespace eddy::inputs {
namespace {

/// Returns true if a pipeline's name can be a literal segment of a route's path.
bool fits_a_path(std::string_view name) {
  return !name.empty() && name != "." && name != ".." &&
         name.find_first_of("/{}?") == std::string_view::npos;
}

struct webhook final : guards::webhook_route {
  guards::inline_schema schema;
  guards::schema_file schema_path;
  responses::response_renderer sync_response;

  webhook() { path = path_pattern{"/hooks/NAME"}; }

  static void describe(plugin::spec<webhook>& spec) {
    using self = webhook;
    spec.name("webhook").summary(
        "The input of a realtime pipeline: takes JSON by POST from [API users](webhooks.md), and "
        "serves their tokens at `/api/v1/oauth/token`.");
    spec.field("instance_id", &self::instance_id,
               "The value that `instance_header` must have, or the caller gets 403. It is optional "
               "only if `auth` is set.")
        .not_empty();
    spec.field("instance_header", &self::instance_header,
               "The request header that carries the instance ID.");
    spec.field("path", &self::path,
               "The path to serve, as in `http_server`. The default is `/hooks/` followed by the "
               "pipeline's name.");
    spec.field("schema", &self::schema,
               "A JSON Schema, as YAML or JSON text. A body that does not match gets 400.")
        .not_empty();
    spec.field("schema_path", &self::schema_path, "A JSON file in place of `schema`.").not_empty();
    spec.include<plugin::listen_settings>();
    spec.field(
            "timeout", &self::timeout,
            "How long a response may take to begin, counted from the last request byte received.")
        .min(duration{std::chrono::milliseconds{1}});
    spec.include<guards::guard_settings>();
    spec.field("sync_response", &self::sync_response,
               "The status and headers of a response that the pipeline has set.");
    spec.require("instance_id", "is required, unless auth is set",
                 [](const self& s) { return !s.instance_id.empty() || s.auth; });
    spec.require("instance_id", "no header can carry a line break, or space around its value",
                 [](const self& s) {
                   return trim(s.instance_id) == s.instance_id &&
                          s.instance_id.find_first_of("\r\n") == std::string::npos;
                 });
    spec.require("schema_path", "give either this or schema",
                 [](const self& s) { return !s.schema || !s.schema_path; });
    spec.require("instance_header", "expected a header's name, such as X-Instance",
                 [](const self& s) { return is_token(s.instance_header); });
  }

  void post_parse(const plugin::parse_state& config) {
    const auto& written = *config.reading_tree;
    if (const auto* own = written.find("path"); own == nullptr || own->is_null()) {
      lacks_path_ = !fits_a_path(config.pipeline_name);
      if (!lacks_path_) path = path_pattern{"/hooks/" + config.pipeline_name};
    }
    users_ = users::directory::of(config.data_dir);
    serves_users_ = !auth;
    if (serves_users_) auth = users::make_user_auth(users_);
    finish_guards(config);
    tokens_ = users::token_endpoint(users_, *this, written);
  }

  std::vector<const plugin::input_plan*> children() const override { return {&tokens_}; }

  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override {
    if (!found.realtime) {
      found.error(here, "a webhook needs realtime: true at the top level; or use http_server");
    }
    if (lacks_path_) found.error(here, "the pipeline's name cannot be part of a path; set path");
    if (const auto problem = users_->problem(); !problem.empty()) {
      found.warning(here, "API users get 503 until their files can be read: " + problem);
    }
  }

  bool issues_credentials() const override { return serves_users_; }

  bool checks_body() const override { return true; }

  std::optional<http_response> check_body(const exchange& call,
                                          const payload& body) const override {
    const auto checked = check_document(call, body);
    if (checked) return std::nullopt;
    return net::problem(net::status_for(checked.error().kind), checked.error().reason(), call.id);
  }

  bool render_reads_body() const override { return sync_response.reads_body(); }

  result<http_response> render(response answer) const override {
    return sync_response.render(std::move(answer));
  }

 private:
  result<void> check_document(const exchange& call, const payload& body) const {
    // Parse the body as the pipeline will, through a message that borrows the body and the
    // exchange.
    const std::shared_ptr<void> no_owner;
    const message arrived{std::shared_ptr<const payload>{no_owner, &body},
                          metadata{std::shared_ptr<const exchange>{no_owner, &call}}};
    const auto document = arrived.json();
    if (!document) return fail(document.error());
    if (schema) return schema->validate(**document);
    if (schema_path) return schema_path->validate(**document);
    return {};
  }

  bool lacks_path_ = false;
  bool serves_users_ = false;
  std::shared_ptr<users::directory> users_;
  plugin::input_plan tokens_;
};

}  // namespace

void add_webhook(plugin::registry& registry) { registry.add<webhook>(); }

}  // namespace eddy::inputs
