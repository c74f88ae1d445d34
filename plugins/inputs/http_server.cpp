#include "core/plugin/registry.hpp"
#include "plugins/lib/http_server/guarded_route.hpp"
#include "plugins/lib/http_server/listen_settings.hpp"
#include "plugins/lib/responses/renderer.hpp"

namespace eddy::inputs {
namespace {

/// An HTTP route that feeds the pipeline. This file holds only its config and response rendering:
/// the actors in actors/ serve the connections, and `guarded_route` checks each request.
struct http_server final : guards::guarded_route {
  responses::response_renderer sync_response;

  static void describe(plugin::spec<http_server>& spec) {
    using self = http_server;
    spec.name("http_server")
        .summary(
            "Receives HTTP requests as messages. It responds to a request once every output has "
            "acknowledged the message.");
    spec.include<plugin::listen_settings>();
    spec.field("path", &self::path,
               "The path to serve. `{name}` matches one segment, and `{name:regex}` matches the "
               "regular expression. A trailing `/` makes the path a prefix. If several routes "
               "match, the most specific wins.");
    spec.field("allowed_verbs", &self::allowed_verbs,
               "The allowed methods, which are case-sensitive. `*` allows any.")
        .not_empty();
    spec.field(
            "timeout", &self::timeout,
            "How long a response may take to begin, counted from the last request byte received.")
        .min(duration{std::chrono::milliseconds{1}});
    spec.include<guards::guard_settings>();
    spec.field("sync_response", &self::sync_response,
               "The status and headers of a response that the pipeline has set.");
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

  /// A route on the shared listener inherits `http.cors`, unless it enables CORS itself.
  void post_parse(const plugin::parse_state& whole) {
    finish_guards(whole);
    const auto* listener = whole.root != nullptr ? whole.root->find("http") : nullptr;
    const auto* shared = listener != nullptr ? listener->find("cors") : nullptr;
    if (shared == nullptr || !address.empty() || cors.enabled) return;
    // Discard the diagnostics. The same problems are reported when `http.cors` itself is read.
    config::diagnostics ignored;
    cors = {};
    config::read_entry(*shared, cors, config::context{ignored});
  }

  bool render_reads_body() const override { return sync_response.reads_body(); }

  result<http_response> render(response answer) const override {
    return sync_response.render(std::move(answer));
  }
};

}  // namespace

void add_http_server(plugin::registry& registry) { registry.add<http_server>(); }

}  // namespace eddy::inputs
