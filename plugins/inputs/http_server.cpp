#include "core/plugin/registry.hpp"
#include "plugins/lib/http_server/guarded_route.hpp"
#include "plugins/lib/http_server/listen_settings.hpp"
#include "plugins/lib/responses/renderer.hpp"

namespace eddy::inputs {
namespace {

struct http_server final : guards::guarded_route {
  responses::response_renderer sync_response;

  static void describe(plugin::spec<http_server>& spec) {
    using self = http_server;
    spec.name("http_server")
        .summary(
            "Takes HTTP requests as messages, and answers each once every output has acknowledged "
            "it.");
    spec.include<plugin::listen_settings>();
    spec.field("path", &self::path,
               "`{name}` takes one segment and `{name:regex}` what matches. A final `/` makes it "
               "a prefix. Of several routes, the most specific wins.");
    spec.field("allowed_verbs", &self::allowed_verbs, "Methods, in their exact case. `*` is any.")
        .not_empty();
    spec.field("timeout", &self::timeout,
               "The time for a response to begin, from the last byte of the request so far.")
        .min(duration{std::chrono::milliseconds{1}});
    spec.include<guards::guard_settings>();
    spec.field("sync_response", &self::sync_response, "Shapes a response that the pipeline set.");
    spec.unsupported({"ws_path", "ws_welcome_message", "ws_rate_limit_message"});
    spec.require("allowed_verbs", "write one method an item, as in [GET, POST]",
                 [](const self& s) { return std::ranges::all_of(s.allowed_verbs, is_token); });
    spec.warn("allowed_verbs", "methods are case-sensitive, and callers send them in capitals",
              [](const self& s) {
                return std::ranges::none_of(s.allowed_verbs, [](const std::string& verb) {
                  return std::ranges::any_of(verb, [](char c) { return c >= 'a' && c <= 'z'; });
                });
              });
  }

  plugin::input_traits traits() const override { return {.exposes_caller_keys = true}; }

  /// On the shared listener, `http.cors` holds for a route that has none of its own.
  void post_parse(const plugin::parse_state& whole) {
    pipeline_name = whole.pipeline_name;
    const auto* listener = whole.root != nullptr ? whole.root->find("http") : nullptr;
    const auto* shared = listener != nullptr ? listener->find("cors") : nullptr;
    if (shared == nullptr || !address.empty() || cors.enabled) return;
    // Its mistakes are reported where it is written.
    config::diagnostics repeated;
    cors = {};
    config::read_entry(*shared, cors, config::context{repeated});
  }

  bool render_reads_body() const override { return sync_response.reads_body(); }

  result<http_response> render(response answer) const override {
    return sync_response.render(std::move(answer));
  }
};

}  // namespace

void add_http_server(plugin::registry& registry) { registry.add<http_server>(); }

}  // namespace eddy::inputs
