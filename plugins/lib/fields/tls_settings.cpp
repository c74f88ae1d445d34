#include "plugins/lib/fields/tls_settings.hpp"

#include <stdexcept>

#include <unistd.h>

#include "core/base/read_file.hpp"

namespace eddy::fields {
namespace {

std::string text_or_file(const std::string& text, const std::string& path) {
  if (path.empty()) return text;
  auto contents = read_file(path);
  if (!contents) throw std::runtime_error{contents.error().summary};
  if (contents->empty()) throw std::runtime_error{path + " is empty"};
  return std::move(*contents);
}

/// Returns nothing for a file that is missing, since it may exist only where eddy runs.
result<std::string> text_if_present(const std::string& text, const std::string& path) {
  if (::access(path.c_str(), R_OK) != 0) return text;
  try {
    return text_or_file(text, path);
  } catch (const std::runtime_error& unusable) {
    return fail(fault::invalid, unusable.what());
  }
}

result<void> check_identity(const client_certificate& own) {
  const auto chain = text_if_present(own.cert, own.cert_file);
  const auto key = text_if_present(own.key, own.key_file);
  if (!chain || !key) return fail(chain ? key.error() : chain.error());
  if (chain->empty()) return {};
  // Without its key, the chain can still be parsed as a list of roots.
  const net::tls_identity both{*chain, *key, own.password};
  const auto made = key->empty() ? net::tls_context::client(true, *chain, {})
                                 : net::tls_context::client(false, {}, {&both, 1});
  if (!made) return fail(made.error());
  return {};
}

}  // namespace

void client_certificate::describe(config::spec<client_certificate>& spec) {
  using self = client_certificate;
  spec.field("cert", &self::cert, "The certificate chain, as PEM.");
  spec.field("key", &self::key, "The certificate's private key, as PEM.");
  spec.field("cert_file", &self::cert_file, "A file in place of `cert`.");
  spec.field("key_file", &self::key_file, "A file in place of `key`.");
  spec.field("password", &self::password, "Decrypts the key.");
  spec.require(
      "", "give one of cert and cert_file, and one of key and key_file", [](const self& c) {
        return c.cert.empty() != c.cert_file.empty() && c.key.empty() != c.key_file.empty();
      });
}

void tls_settings::describe(config::spec<tls_settings>& spec) {
  using self = tls_settings;
  spec.field(
      "enabled", &self::enabled,
      "Applies these settings. If unset, it is true when root CAs or a client certificate are "
      "given. When it is false, an https URL is still verified against the system's root CAs.");
  spec.field("skip_cert_verify", &self::skip_cert_verify,
             "Accepts any server certificate. For tests only.");
  spec.field("root_cas", &self::root_cas,
             "Certificates to trust in place of the system's, as PEM.");
  spec.field("root_cas_file", &self::root_cas_file, "A file in place of `root_cas`.");
  spec.field("client_certs", &self::client_certs, "A client certificate to present to the server.");
  spec.unsupported({"enable_renegotiation"});
  spec.require("root_cas_file", "give one of root_cas and root_cas_file",
               [](const self& t) { return t.root_cas.empty() || t.root_cas_file.empty(); });
  spec.require("client_certs", "eddy shows one certificate; keep the one that the server expects",
               [](const self& t) { return t.client_certs.size() <= 1; });
  spec.warn("", "these settings have no effect; add enabled: true", [](const self& t) {
    return t.enabled || (!t.skip_cert_verify && t.root_cas.empty() && t.root_cas_file.empty() &&
                         t.client_certs.empty());
  });
}

tls_settings::material tls_settings::load() const {
  if (!enabled) return {};
  material loaded{!skip_cert_verify, text_or_file(root_cas, root_cas_file), {}};
  for (const auto& own : client_certs) {
    loaded.identities.push_back(
        {text_or_file(own.cert, own.cert_file), text_or_file(own.key, own.key_file), own.password});
  }
  return loaded;
}

net::tls_context tls_settings::client_context() const {
  const auto loaded = load();
  auto made = net::tls_context::client(loaded.verify, loaded.roots, loaded.identities);
  if (!made) throw std::runtime_error{"tls: " + made.error().summary};
  return std::move(*made);
}

std::optional<std::string> tls_settings::check_pem() const {
  if (!enabled) return std::nullopt;
  const auto roots = text_if_present(root_cas, root_cas_file);
  if (!roots) return "root CAs: " + roots.error().summary;
  if (!roots->empty()) {
    const auto made = net::tls_context::client(true, *roots, {});
    if (!made) return "root CAs: " + made.error().summary;
  }
  for (const auto& own : client_certs) {
    if (auto usable = check_identity(own); !usable)
      return "client_certs: " + usable.error().summary;
  }
  return std::nullopt;
}

}  // namespace eddy::fields

namespace eddy::config {

value_type codec<fields::tls_settings>::type() {
  return {.name = "object", .form = shape::object, .nested = &schema_of<fields::tls_settings>};
}

bool codec<fields::tls_settings>::read(const node& source, fields::tls_settings& out,
                                       context& ctx) {
  // Naming certificates implies `enabled`. An explicit `enabled` is read afterwards, and wins.
  for (const auto* name : {"root_cas", "root_cas_file", "client_certs"}) {
    const auto* given = source.find(name);
    if (given == nullptr) continue;
    out.enabled |= given->is_list() ? !given->children.empty() : !given->is_blank();
  }
  return read_object(schema_of<fields::tls_settings>(), source, &out, ctx);
}

}  // namespace eddy::config
