#include "plugins/lib/http_client/upstream_group.hpp"

#include <algorithm>

#include "bloblang/config.hpp"
#include "core/plugin/registry.hpp"

namespace eddy::http {
namespace {

using metrics::kind;
constexpr metrics::family connections_opened{"eddy_upstream_connections_opened_total",
                                             kind::counter, "Connections opened to upstreams."};
constexpr metrics::family connections_idle{"eddy_upstream_connections_idle", kind::gauge,
                                           "Connections that wait in the pool."};

/// The groups of one config.
struct known_groups {
  /// Null for an entry that has errors.
  std::map<std::string, upstream_ref> by_name;
  std::map<std::string, upstream_ref> by_server;
};

/// Returns the group of an entry of `upstreams`, and reads it on first use.
upstream_ref read_named(const config::node& entry, const config::context& ctx) {
  auto& known = ctx.components->extension<known_groups>().by_name;
  const auto [found, fresh] = known.try_emplace(entry.key);
  if (!fresh) return found->second;
  auto there = config::context{ctx.problems(), ctx.components}.child("upstreams").child(entry.key);
  upstream_settings settings;
  if (!config::read(entry, settings, there)) return nullptr;
  found->second = std::make_shared<upstream_group>(
      std::move(settings), plugin::identity{"upstream", entry.key, there.path()}, false);
  found->second->expands_names = true;
  return found->second;
}

}  // namespace

void connection_settings::describe(config::spec<connection_settings>& spec) {
  using self = connection_settings;
  spec.field("health_check", &self::checks, "Checks the health of each server at intervals.");
  spec.field("ejection", &self::ejection, "When a server that keeps failing is passed over.");
  spec.field("hash_on", &self::hash_on,
             "A query such as `cookie(\"sid\")`. Calls with one result go to one server while that "
             "is healthy. Calls with a null or empty result are balanced as usual.");
  spec.field("idle_timeout", &self::idle_timeout,
             "How long an unused connection is kept. A server's `Keep-Alive` can shorten it.")
      .min(duration{});
  spec.field("dns_servers", &self::dns_servers,
             "Name servers to ask instead of those in /etc/resolv.conf, such as `127.0.0.1:8600`.");
  spec.field("tls", &self::tls, "TLS settings for https URLs.");
  spec.field("disable_http2", &self::disable_http2,
             "Speaks HTTP/1.1 even to an https server that offers [HTTP/2](http2.md#upstreams).");
  spec.require("dns_servers", "write each as an IP address and a port, such as 10.0.0.2:53",
               [](const self& s) {
                 return std::ranges::all_of(s.dns_servers, [](const auto& text) {
                   const auto server = net::parse_host_port(text);
                   return server && !server->host.empty() && net::look_up(*server, true);
                 });
               });
}

bool connection_settings::is_default() const {
  const connection_settings usual;
  return !checks && hash_on.empty() && dns_servers.empty() && !tls.enabled && !disable_http2 &&
         idle_timeout == usual.idle_timeout && ejection.failures == usual.ejection.failures &&
         ejection.length == usual.ejection.length;
}

void upstream_settings::describe(config::spec<upstream_settings>& spec) {
  spec.field("servers", &upstream_settings::servers,
             "Each is a URL, `unix:PATH`, or a map of `url` and `weight`. Each address of a name "
             "counts as a server.")
      .required()
      .not_empty();
  spec.include<connection_settings>();
}

upstream_group::upstream_group(upstream_settings chosen, plugin::identity owner, bool needs_tls)
    : settings{std::move(chosen)},
      owner_{std::move(owner)},
      needs_tls_{needs_tls || settings.tls.enabled ||
                 std::ranges::any_of(settings.servers, [](auto& one) { return one.url.secure; })} {}

upstream_group::on_shard upstream_group::open(const plugin::host& here) {
  const std::lock_guard lock{mutex_};
  if (auto pool = pools_[&here.loop].lock()) return {std::move(pool), servers_};
  if (owner_.path.empty()) owner_ = here.self;
  // Loading the system's roots takes time and memory.
  if (needs_tls_ && !tls_) tls_ = settings.tls.client_context();

  const plugin::host own{here.loop, here.pipeline, owner_};
  auto pool = std::make_shared<net::http_pool>(here.loop, tls_, *here.pipeline.policy,
                                               settings.idle_timeout, settings.dns_servers,
                                               !settings.disable_http2);
  pool->on_opened = [meter = own.meter(connections_opened)] { meter.add(); };
  pool->on_idle_change = [meter = own.meter(connections_idle)](std::ptrdiff_t change) {
    meter.add(change);
  };
  pools_[&here.loop] = pool;
  if (!servers_) {
    servers_ = std::make_shared<upstream_set>(settings.servers, own, settings.ejection);
    servers_->start_monitoring(settings.checks.get(), expands_names, pool, own);
  }
  return {std::move(pool), servers_};
}

upstream_ref shared_group_for(const net::origin& server, plugin::parse_state& whole) {
  auto& group = whole.extension<known_groups>().by_server[server.text()];
  if (group) return group;
  upstream_settings settings;
  settings.servers.push_back({server});
  return group = std::make_shared<upstream_group>(
             std::move(settings), plugin::identity{"upstream", "", "routes"}, false);
}

}  // namespace eddy::http

namespace eddy::config {

bool codec<http::upstream_ref>::read(const node& source, http::upstream_ref& out, context& ctx) {
  std::string name;
  if (!config::read(source, name, ctx)) return false;
  const auto* root = ctx.components != nullptr ? ctx.components->root : nullptr;
  const auto* all = root != nullptr ? root->find("upstreams") : nullptr;
  if (all == nullptr || !all->is_map()) {
    ctx.error(source, "no such upstream; declare it under upstreams, at the top level");
    return false;
  }
  if (const auto* entry = all->find(name)) {
    out = http::read_named(*entry, ctx);
    return out != nullptr;
  }
  std::vector<std::string_view> names;
  names.reserve(all->children.size());
  for (const auto& entry : all->children) names.emplace_back(entry.key);
  ctx.error(source, unknown_name("upstream", name, names));
  return false;
}

bool codec<http::named_upstream>::read(const node& source, http::named_upstream& out,
                                       context& ctx) {
  out.group = http::read_named(source, ctx);
  return out.group != nullptr;
}

}  // namespace eddy::config
