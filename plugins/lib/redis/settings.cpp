#include "plugins/lib/redis/settings.hpp"

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"

namespace eddy::redis {
namespace {

result<void> read_credentials(std::string_view userinfo, endpoints& out) {
  const auto user = percent_decode(take_front(userinfo, userinfo.find(':')));
  take_front(userinfo, 1);
  const auto password = percent_decode(userinfo);
  if (!user || !password) return fail(fault::invalid, "write a % in the password as %25");
  out.account = {*user, *password};
  return {};
}

result<void> read_url(std::string_view text, endpoints& out) {
  const auto scheme = ascii_lower(take_front(text, text.find("://")));
  if (take_front(text, 3).empty() || (scheme != "redis" && scheme != "rediss" && scheme != "tcp")) {
    return fail(fault::invalid,
                "a URL must start with redis:// or rediss://; write a comma in a password as %2C");
  }
  out.secure |= scheme == "rediss";
  if (const auto at = text.rfind('@'); at != std::string_view::npos) {
    if (auto read = read_credentials(take_front(text, at), out); !read) return read;
    text.remove_prefix(1);
  }
  if (text.find_first_of("?#") != std::string_view::npos) {
    return fail(fault::invalid, "eddy reads no options from the URL; remove its query");
  }

  std::string authority{take_front(text, text.find('/'))};
  if (authority.ends_with(']') || authority.find(':') == std::string::npos) authority += ":6379";
  auto address = net::parse_host_port(authority);
  if (!address) {
    return fail(fault::invalid,
                "expected a host and a port after the scheme; write a comma in a password as %2C");
  }
  if (address->host.empty()) address->host = "localhost";
  out.addresses.push_back(std::move(*address));

  if (text.size() <= 1) return {};
  const auto database = number_from<std::uint32_t>(text.substr(1));
  if (!database) return fail(fault::invalid, "the URL's path must be a database number");
  out.database = *database;
  return {};
}

}  // namespace

result<endpoints> parse_urls(std::string_view text) {
  endpoints parsed;
  for (const auto one : split_list(text, ',')) {
    if (auto read = read_url(one, parsed); !read) return fail(std::move(read.error()));
  }
  if (parsed.addresses.empty()) return fail(fault::invalid, "expected a URL");
  return parsed;
}

void client_settings::describe(config::spec<client_settings>& spec) {
  using self = client_settings;
  spec.field("url", &self::url,
             "`redis://USER:PASSWORD@HOST:PORT/DATABASE`, or `rediss://` for TLS. With `kind: "
             "failover`, the URLs of the Sentinels, separated by commas. See [Redis](redis.md).")
      .required();
  spec.field("kind", &self::deployment,
             "`failover` asks Sentinel for the master. `cluster` is not supported.")
      .options({{"simple", topology::simple},
                {"cluster", topology::cluster},
                {"failover", topology::failover}});
  spec.field("master", &self::master, "With `kind: failover`, the master's name in Sentinel.");
  spec.field("sentinel_username", &self::sentinel_username, "The Sentinels' ACL user, if any.");
  spec.field("sentinel_password", &self::sentinel_password,
             "The Sentinels' password, if it is not the master's.");
  spec.field("tls", &self::tls, "TLS settings, for Sentinels too.");
  spec.field("timeout", &self::timeout,
             "How long Redis may take to connect or to answer before it counts as down.")
      .min(duration{std::chrono::milliseconds{1}});

  spec.check("url", [](const self& s) -> std::optional<std::string> {
    const auto parsed = parse_urls(s.url);
    if (parsed) return std::nullopt;
    return parsed.error().summary;
  });
  spec.check("tls", [](const self& s) { return s.tls.check_pem(); });
  spec.warn("url", "only the first URL is used; the others need kind: failover", [](const self& s) {
    return s.deployment != topology::simple || split_list(s.url, ',').size() <= 1;
  });
  spec.warn("sentinel_password", "has no effect without kind: failover", [](const self& s) {
    return s.deployment == topology::failover || s.sentinel_password.empty();
  });
  spec.require("kind", "eddy does not support Redis Cluster; use one server, or Sentinel",
               [](const self& s) { return s.deployment != topology::cluster; });
  spec.require("sentinel_username", "needs a sentinel_password", [](const self& s) {
    return s.sentinel_username.empty() || !s.sentinel_password.empty();
  });
  spec.require("master", "is required with kind: failover", [](const self& s) {
    return s.deployment != topology::failover || !s.master.empty();
  });
}

}  // namespace eddy::redis
