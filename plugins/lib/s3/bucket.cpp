#include "plugins/lib/s3/bucket.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/base/text.hpp"
#include "plugins/lib/fields/tls_settings.hpp"

namespace eddy::s3 {
namespace {

constexpr const char* bucket_rule =
    "expected a bucket's name, of letters, digits, dots, hyphens and underscores";
constexpr const char* region_rule = "expected a region's name, such as eu-west-1";
constexpr const char* endpoint_rule =
    "expected http://HOST:PORT or https://HOST:PORT, with no user, path or query";

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char c) {
    return is_digit(c) || ascii_lower(c) != ascii_upper(c) ||
           punctuation.find(c) != std::string_view::npos;
  });
}

bool is_bucket_name(std::string_view name) {
  return !name.empty() && !name.starts_with('.') && is_made_of(name, ".-_");
}

bool is_region(std::string_view name) { return is_made_of(name, "-_"); }

std::optional<net::origin> parse_endpoint(std::string_view text) {
  auto parsed = net::parse_url(text);
  if (!parsed || parsed->server.h2c || parsed->userinfo || parsed->target != "/") {
    return std::nullopt;
  }
  return std::move(parsed->server);
}

/// An address or a name such as `localhost` has no subdomains, and a wildcard certificate does not
/// cover a bucket's name that has a dot.
bool can_be_subdomain(const std::string& bucket, const net::origin& server) {
  const auto& host = server.address.host;
  return !net::canonical_ip(host) && host.find('.') != std::string::npos &&
         is_made_of(bucket, "-") && bucket == ascii_lower(bucket);
}

std::string first_set(const config::environment& variables,
                      std::initializer_list<const char*> names) {
  for (const auto* name : names) {
    if (auto content = variables(name); content && !content->empty()) return std::move(*content);
  }
  return {};
}

access_key key_from(const config::environment& variables) {
  access_key key{first_set(variables, {"AWS_ACCESS_KEY_ID"}),
                 first_set(variables, {"AWS_SECRET_ACCESS_KEY"}),
                 first_set(variables, {"AWS_SESSION_TOKEN"})};
  if (key.id.empty() || key.secret.empty()) {
    throw std::runtime_error{
        "S3 needs a key: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or `credentials` in a "
        "config; eddy uses no profiles or roles"};
  }
  return key;
}

}  // namespace

void credential_fields::describe(config::spec<credential_fields>& spec) {
  using self = credential_fields;
  spec.field("id", &self::id, "The access key's ID. The default is `AWS_ACCESS_KEY_ID`.");
  spec.field("secret", &self::secret, "Its secret. The default is `AWS_SECRET_ACCESS_KEY`.");
  spec.field("token", &self::token,
             "The session token of a temporary key. The default is `AWS_SESSION_TOKEN`.");
  spec.unsupported({"profile", "from_ec2_role", "role", "role_external_id", "expiry_window"});
  spec.require("", "give both id and secret, or leave all three to the environment",
               [](const self& c) {
                 return c.id.empty() == c.secret.empty() && (c.token.empty() || !c.id.empty());
               });
}

void bucket_fields::describe(config::spec<bucket_fields>& spec) {
  using self = bucket_fields;
  spec.field("bucket", &self::bucket, "The bucket, which must exist.").required();
  spec.field("region", &self::region,
             "The bucket's region. The default is `AWS_REGION`, or else us-east-1.");
  spec.field("endpoint", &self::endpoint,
             "The URL of a server with S3's API. The default is `AWS_ENDPOINT_URL`, or else AWS.");
  spec.field("force_path_style_urls", &self::force_path_style_urls,
             "Names the bucket in the URL's path, even where it could be a part of the host.");
  spec.field("credentials", &self::credentials, "The key that signs requests.");
  spec.require("bucket", bucket_rule, [](const self& b) { return is_bucket_name(b.bucket); });
  spec.require("region", region_rule, [](const self& b) { return is_region(b.region); });
  spec.require("endpoint", endpoint_rule, [](const self& b) {
    return b.endpoint.empty() || parse_endpoint(b.endpoint).has_value();
  });
}

std::string endpoint_from(const config::environment& variables) {
  return first_set(variables, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
}

bucket_access bucket_fields::locate(const config::environment& variables) const {
  if (!is_bucket_name(bucket)) throw std::runtime_error{bucket_rule};
  bucket_access found{.name = bucket, .region = region, .key = credentials};
  if (found.key.id.empty()) found.key = key_from(variables);
  if (region.empty()) found.region = first_set(variables, {"AWS_REGION", "AWS_DEFAULT_REGION"});
  if (found.region.empty()) found.region = "us-east-1";
  if (!is_region(found.region))
    throw std::runtime_error{concatenate({"AWS_REGION: ", region_rule})};

  auto url = endpoint.empty() ? endpoint_from(variables) : endpoint;
  if (url.empty()) {
    const std::string_view country = found.region.starts_with("cn-") ? ".cn" : "";
    url = concatenate({"https://s3.", found.region, ".amazonaws.com", country});
  }
  auto server = parse_endpoint(url);
  if (!server) throw std::runtime_error{concatenate({"AWS_ENDPOINT_URL: ", endpoint_rule})};
  found.server = std::move(*server);
  if (force_path_style_urls || !can_be_subdomain(bucket, found.server)) {
    found.root = "/" + bucket;
  } else {
    found.server.address.host.insert(0, bucket + ".");
    found.server.authority.insert(0, bucket + ".");
  }
  if (auto roots = first_set(variables, {"AWS_CA_BUNDLE"}); !roots.empty()) {
    found.tls =
        fields::tls_settings{.enabled = true, .root_cas_file = std::move(roots)}.client_context();
  }
  return found;
}

result<std::string> object_key(std::string_view name) {
  constexpr std::size_t max_key_bytes = 1024;
  constexpr std::string_view separators = "/\\";
  // A PUT with no key would be a request to create the bucket.
  if (name.find_first_not_of(separators) == std::string_view::npos) {
    return fail(fault::invalid, "the object's key is empty");
  }
  // Some servers take such a key for a folder, and drop the body.
  if (name.ends_with('/')) return fail(fault::invalid, "the object's key ends in a slash");
  if (!is_utf8(name)) return fail(fault::invalid, "the object's key is not UTF-8");
  std::string key;
  while (!name.empty()) {
    auto segment = take_front(name, name.find_first_of(separators));
    if (segment == ".") segment = "%2E";
    if (segment == "..") segment = "%2E%2E";
    key.append(segment).append(take_front(name, 1));
  }
  if (key.size() > max_key_bytes) {
    return fail(fault::invalid, "the object's key is longer than 1024 bytes");
  }
  return key;
}

}  // namespace eddy::s3
