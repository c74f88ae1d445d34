#include "plugins/lib/routes/route.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/http/host_name.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/responses/renderer.hpp"
#include "plugins/lib/routes/inherit_headers.hpp"
#include "plugins/lib/routes/path_params.hpp"
#include "plugins/lib/routes/proxy_output.hpp"
#include "plugins/lib/routes/redirect_output.hpp"

namespace eddy::routes {
namespace {

using config::node;

bool is_host_pattern(std::string_view text) {
  if (text.starts_with("*.")) text.remove_prefix(2);
  return !text.empty() && text != "_" && !text.starts_with('.') && net::is_host(text) &&
         host_name_of(text) == text;
}

struct gateway_route final : guards::guarded_route {
  plugin::output_plan destination;
  std::optional<plugin::output_plan> refusals;

  gateway_route(const route_settings& written, const plugin::parse_state& whole) {
    static_cast<guard_settings&>(*this) = static_cast<const guard_settings&>(written);
    finish_guards(whole);
    listener_names = written.listeners.items;
    for (const auto& name : written.host.items) hosts.push_back(ascii_lower(name));
    path = written.path;
    allowed_verbs = written.methods;
    for (auto& verb : allowed_verbs) std::ranges::transform(verb, verb.begin(), ascii_upper);
    required_headers = written.headers;
    timeout = written.timeout;
    if (written.archive) refusals = written.archive->refusals;
  }

  plugin::input_traits traits() const override { return {.exposes_caller_keys = true}; }
  const plugin::output_plan* own_output() const override { return &destination; }
  const plugin::output_plan* refusal_archive() const override {
    return refusals ? &*refusals : nullptr;
  }
  bool render_reads_body() const override { return false; }

  result<http_response> render(response answer) const override {
    static const responses::response_renderer unchanged;
    return unchanged.render(std::move(answer));
  }
};

struct route_group final : plugin::input {
  std::vector<plugin::input_plan> members;

  std::vector<const plugin::input_plan*> children() const override {
    std::vector<const plugin::input_plan*> all;
    all.reserve(members.size());
    for (const auto& one : members) all.push_back(&one);
    return all;
  }
};

/// `route_defaults` is read once, so the routes that inherit its archive, keys or limit share them.
struct inherited {
  bool read = false;
  bool valid = true;
  route_settings fields;
  /// The metadata keys that its mappings name.
  plugin::provenance source;
};

const inherited& defaults_of(const config::context& ctx) {
  auto& whole = *ctx.components;
  auto& known = whole.extension<inherited>();
  const auto* written = whole.root != nullptr ? whole.root->find("route_defaults") : nullptr;
  if (std::exchange(known.read, true) || written == nullptr) return known;
  const config::context top{ctx.problems(), &whole};
  // The defaults are part of no route, so no route's name or path may name their rate limit.
  const node no_route;
  const plugin::reading_scope reading{whole, known.source, no_route};
  known.valid = config::read_entry(*written, known.fields, top);
  for (const auto* key : {"name", "path", "redirect", "output"}) {
    const auto* misplaced = written->find(key);
    if (misplaced == nullptr) continue;
    top.child(written->key).child(key).error_at_key(*misplaced, "belongs in each route");
    known.valid = false;
  }
  return known;
}

/// Takes the fields whose value is `none` out of `written`, and undoes their defaults.
void apply_opt_outs(node& written, route_settings& fields) {
  const auto opts_out = [&](std::string_view key) {
    return std::erase_if(written.children, [&](const node& entry) {
             return entry.key == key && entry.text == "none" && !entry.from_environment;
           }) != 0;
  };
  if (opts_out("auth")) fields.auth = {};
  if (opts_out("rate_limit")) fields.rate_limit = {};
  if (opts_out("idempotency")) fields.idempotency.reset();
  if (opts_out("allow_ips")) fields.allow_ips = {};
  if (opts_out("max_body")) fields.max_body.reset();
  if (opts_out("response")) fields.response.reset();
  if (opts_out("archive")) fields.archive.reset();
}

/// A route that sets one header must not lose the others, which often protect its pages.
void inherit_response_headers(const route_settings& defaults, route_settings& own) {
  const auto name_of = [](const auto& entry) { return std::string_view{entry.first}; };
  inherit_headers(defaults.response_headers, own.response_headers, name_of);
  if (!defaults.response || !own.response) return;
  const auto& edits = defaults.response->headers;
  inherit_headers(edits.set, own.response->headers.set, name_of);
  inherit_headers(edits.add, own.response->headers.add, name_of);
  inherit_headers(edits.remove, own.response->headers.remove, std::identity{});
}

bool read_redirect(const node& written, const path_pattern& path, plugin::output_plan& out,
                   const config::context& route) {
  auto ctx = route.child("redirect");
  redirect_output made;
  const bool valid =
      written.is_map() ? config::read(written, made, ctx) : config::read(written, made.to, ctx);
  out = plugin::plan_for<plugin::output>({"redirect", "", ctx.path()}, std::move(made));
  return valid && check_path_params(written.is_map() ? *written.find("to") : written, path, ctx);
}

/// Builds the route's outputs from the inside out: its end, the response stage, and the archive.
bool read_destination(const node& written, const route_settings& fields, const node& default_proxy,
                      plugin::output_plan& out, const config::context& ctx) {
  const auto* proxy = written.find("proxy");
  const int ends =
      int{proxy != nullptr} + int{!fields.redirect.is_null()} + int{fields.output.has_value()};
  if (ends > 1 || (ends == 0 && default_proxy.is_null())) {
    ctx.error(written, "give exactly one of proxy, redirect and output");
    return false;
  }
  if (fields.output) {
    out = *fields.output;
  } else if (!fields.redirect.is_null()) {
    if (!read_redirect(fields.redirect, fields.path, out, ctx)) return false;
  } else if (!read_proxy(proxy != nullptr ? *proxy : node{}, default_proxy, fields.path, out,
                         ctx)) {
    return false;
  }
  if (fields.response) {
    out = response_stage::wrap(std::move(out), *fields.response, ctx.child("response").path());
  }
  if (fields.archive)
    out = tap::wrap(std::move(out), fields.archive->settings, ctx.child("tap").path());
  return true;
}

bool read_route(const node& written, plugin::input_plan& out, config::context& ctx) {
  auto& whole = *ctx.components;
  const auto& defaults = defaults_of(ctx);
  const auto source = std::make_shared<plugin::provenance>(defaults.source);
  // Checks only need to know where the route is.
  source->written.key_where = written.key_where;
  auto own = written;
  auto fields = defaults.fields;
  apply_opt_outs(own, fields);

  const plugin::reading_scope reading{whole, *source, own};
  plugin::output_plan destination;
  bool valid = config::read(own, fields, ctx) && defaults.valid;
  inherit_response_headers(defaults.fields, fields);
  valid = valid && read_destination(written, fields, defaults.fields.proxy, destination, ctx);
  const auto* name = written.find("name");
  valid = valid && (name == nullptr || plugin::read_label(*name, fields.name, ctx));
  if (!valid) return false;

  gateway_route made{fields, whole};
  made.destination = std::move(destination);
  out = plugin::plan_for<plugin::input>({"route", fields.name, ctx.path()}, std::move(made));
  out.processors = std::move(fields.processors);
  out.source = source;
  return true;
}

}  // namespace

void route_settings::describe(config::spec<route_settings>& spec) {
  using self = route_settings;
  spec.field("name", &self::name, "Names the route in logs and metrics, as a `label` does.");
  spec.field("listeners", &self::listeners, "The listeners that serve it. Unset, all do.");
  spec.field("host", &self::host,
             "The host names to serve, on any port. `*.example.com` takes subdomains. Unset, it "
             "serves any host.");
  spec.field("path", &self::path,
             "`{name}` matches one segment, and `{name:regex}` matches the regular expression. A "
             "trailing `/` makes the path a prefix.");
  spec.field("methods", &self::methods, "The allowed methods. `*` allows any.").not_empty();
  spec.field("headers", &self::headers,
             "Headers that a request must have, with exactly these values. `*` takes any value.");
  spec.field("timeout", &self::timeout,
             "How long a response may take to begin, counted from the last request byte received.")
      .min(duration{std::chrono::milliseconds{1}});
  spec.include<guards::guard_settings>();
  spec.field("processors", &self::processors, "Run on the request.");
  spec.field("proxy", &self::proxy,
             "Forwards the request and relays the response. It is a URL, the name of an upstream, "
             "or a map with the fields of `http_client`.");
  spec.field("redirect", &self::redirect,
             "A URL, a path, or a map of `to` and `status`: see [routes](routes.md#redirects).");
  spec.field("output", &self::output, "Any output, in place of `proxy` and `redirect`.");
  spec.field("response", &self::response, "[Changes the response](response-stage.md).");
  spec.field("archive", &self::archive,
             "An output that gets a [record](routes.md#archiving) of each request and response.");
  spec.require("host",
               "expected a name without a scheme or port, as in api.example.com or *.example.com; "
               "for any host, leave it out",
               [](const self& s) { return std::ranges::all_of(s.host.items, is_host_pattern); });
  spec.require("path", "* and :name are plain text here; end a prefix with /, and write {name}",
               [](const self& s) {
                 const auto& text = s.path.text();
                 return !text.ends_with('*') && text.find("/:") == std::string::npos;
               });
  // A response that a processor sets goes straight to the caller if the message is then deleted.
  spec.require("processors",
               "one of them sets the response, which `response` would not see; set it in output",
               [](const self& s) { return !s.response || !plugin::any_responds(s.processors); });
  spec.warn("processors",
            "one of them sets a response, which archive does not record; set it in output",
            [](const self& s) { return !s.archive || !plugin::any_responds(s.processors); });
  spec.warn("max_body", "0 refuses every body; for no limit, write none",
            [](const self& s) { return s.max_body != std::size_t{0}; });
  spec.require("methods", "write one method an item, as in [GET, POST]",
               [](const self& s) { return std::ranges::all_of(s.methods, is_token); });
  spec.require("headers", "expected names of headers, such as X-Version", [](const self& s) {
    return std::ranges::all_of(s.headers, [](const auto& one) { return is_token(one.first); });
  });
}

}  // namespace eddy::routes

namespace eddy::config {

bool codec<routes::one_or_more>::read(const node& source, routes::one_or_more& out, context& ctx) {
  if (source.is_list()) return config::read(source, out.items, ctx);
  out.items.resize(1);
  return config::read(source, out.items.front(), ctx);
}

bool codec<routes::route_list>::read(const node& source, routes::route_list& out, context& ctx) {
  routes::route_group group;
  group.members.reserve(source.children.size());
  const bool valid =
      detail::read_children(source, node_kind::list, ctx, [&](const node& item, context& at) {
        return routes::read_route(item, group.members.emplace_back(), at);
      });
  if (valid && group.members.empty()) ctx.error(source, "list at least one route");
  if (!valid || group.members.empty()) return false;
  out.all = plugin::plan_for<plugin::input>({"routes", "", ctx.path()}, std::move(group));
  out.all->source =
      std::make_shared<plugin::provenance>(flat_tree{node{.key_where = source.key_where}});
  return true;
}

bool codec<routes::route_defaults>::read(const node& /*source*/, routes::route_defaults& /*out*/,
                                         context& ctx) {
  return routes::defaults_of(ctx).valid;
}

}  // namespace eddy::config
