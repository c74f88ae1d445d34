#include "plugins/lib/routes/proxy_output.hpp"

#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/http_client/client_settings.hpp"
#include "plugins/lib/routes/inherit_headers.hpp"
#include "plugins/lib/routes/path_params.hpp"

namespace eddy::routes {
namespace {

using config::node;

/// A bare value is a URL, a Unix socket, or else the name of an upstream.
node as_fields(const node& written) {
  if (written.is_map() || written.is_list()) return written;
  node fields{
      .kind = config::node_kind::map, .where = written.where, .key_where = written.key_where};
  if (written.is_null()) return fields;
  const bool is_url = written.text.find_first_of(":/") != std::string::npos;
  auto& only = fields.children.emplace_back(written);
  only.key = is_url ? "url" : "upstream";
  if (net::unix_path(written.text)) {
    only = {.kind = config::node_kind::list,
            .children = {written},
            .where = written.where,
            .key = "upstreams"};
  }
  return fields;
}

bool names_server(const node& field) {
  return field.key == "url" || field.key == "upstream" || field.key == "upstreams";
}

/// In nginx, the host of such a URL names the upstream.
void warn_of_upstream_as_host(const http::client_settings& client, const node& written,
                              const config::context& ctx) {
  const auto& server = client.url.fixed_origin();
  const auto* root = ctx.components->root;
  const auto* named = root != nullptr ? root->find("upstreams") : nullptr;
  if (server && client.servers().empty() && named != nullptr &&
      named->find(server->authority) != nullptr) {
    ctx.warning(written, "this looks the name up in DNS; for the upstream, write proxy: " +
                             server->authority);
  }
}

/// In nginx, such a path is a prefix. Here, the paths below it would skip this route's guards.
void warn_of_exact_path(const http::client_settings& client, const path_pattern& path,
                        const node& written, const config::context& ctx) {
  if (!path.is_exact() || path.text() != client.strip_prefix) return;
  ctx.warning(written, "the route takes only " + client.strip_prefix +
                           " itself; for the paths below it, end its path with /");
}

node client_fields(const node& own, const node& defaults) {
  auto fields = as_fields(own.is_null() ? defaults : own);
  const bool has_server = std::ranges::any_of(fields.children, names_server);
  for (auto& inherited : as_fields(defaults).children) {
    auto* written = fields.find(inherited.key);
    if (written != nullptr && inherited.key == "headers" && written->is_map()) {
      inherit_headers(inherited.children, written->children, &node::key);
    } else if (written == nullptr && !(has_server && names_server(inherited))) {
      fields.children.push_back(std::move(inherited));
    }
  }
  const auto imply = [&](const char* key, const char* text) {
    if (fields.find(key) == nullptr)
      fields.children.push_back(config::text_entry(key, text, fields.where));
  };
  // The servers replace this host.
  if (fields.find("upstream") != nullptr || fields.find("upstreams") != nullptr) {
    imply("url", "http://upstream");
  }
  imply("forward_request", "true");
  imply("propagate_response", "true");
  fields.key = "http_client";
  return fields;
}

/// Routes to one server share its connections and health, unless they have settings for those.
void share_connections(http::client_settings& client, plugin::parse_state& whole) {
  const auto& server = client.url.fixed_origin();
  if (server && client.servers().empty() && client.is_default() && !client.oauth2.enabled) {
    client.group = http::shared_group_for(*server, whole);
  }
  if (client.group) client.joins_open_group = std::exchange(client.group->has_proxy, true);
}

}  // namespace

bool read_proxy(const node& own, const node& defaults, const path_pattern& path,
                plugin::output_plan& out, const config::context& route) {
  auto& whole = *route.components;
  const auto& outputs = whole.plugins->all<plugin::output>();
  const auto& client = *std::ranges::find_if(
      outputs, [](const auto& one) { return one.declared->name == "http_client"; });
  const auto written = client_fields(own, defaults);
  const auto source = std::make_shared<plugin::provenance>(config::flat_tree{written});
  auto ctx = route.child("proxy");
  const plugin::reading_scope reading{whole, *source, written};
  const auto prototype = client.read(written, ctx);
  if (!prototype) return false;
  for (const auto* key : {"url", "path"}) {
    const auto* url = written.find(key);
    if (url != nullptr && !check_path_params(*url, path, ctx.child(key))) return false;
  }
  auto& settings = dynamic_cast<http::client_settings&>(*prototype);
  warn_of_upstream_as_host(settings, written, ctx);
  warn_of_exact_path(settings, path, written, ctx);
  share_connections(settings, whole);
  out = {{"http_client", "", ctx.path()}, prototype, client.copy, {}, source};
  return true;
}

}  // namespace eddy::routes
