#include "plugins/http/lacking_features.hpp"

namespace eddy::http {

void lacking_features::describe(config::spec<lacking_features>& spec) {
  using lacking = lacking_features;
  spec.field("oauth", &lacking::oauth, "Must not be enabled.");
  spec.field("digest_auth", &lacking::digest_auth, "Must not be enabled.");
  spec.field("negotiate", &lacking::negotiate, "Must not be enabled.");
  spec.field("proxy_url", &lacking::proxy_url, "Must be empty.");
  spec.field("transport", &lacking::transport, "Not needed: eddy sizes its own pool.");
  spec.require("proxy_url", "eddy does not support calls through a proxy; leave it empty",
               [](const lacking& s) { return s.proxy_url.empty(); });
  spec.warn("transport",
            "has no effect: eddy speaks HTTP/1.1, and max_in_flight, timeout and connect_timeout "
            "bound its connections",
            [](const lacking& s) { return s.transport.children.empty(); });
}

}  // namespace eddy::http

bool eddy::config::codec<eddy::http::lacking_login>::read(const node& source,
                                                          http::lacking_login& /*out*/,
                                                          context& ctx) {
  if (!source.is_map()) return ctx.mismatch(source, "a map of fields");
  bool enabled = false;
  const auto* written = source.find("enabled");
  if (written != nullptr && !read_entry(*written, enabled, ctx)) return false;
  if (enabled) ctx.error_at_key(source, "eddy does not support this Bento field");
  return !enabled;
}
