#include "plugins/lib/http_server/listen_settings.hpp"

#include "net/socket/address.hpp"

namespace eddy::plugin {

void describe(config::spec<certificate_files>& spec) {
  spec.field("cert_file", &certificate_files::cert_file, "A PEM chain.").required().not_empty();
  spec.field("key_file", &certificate_files::key_file, "Its private key.").required().not_empty();
}

void describe(config::spec<listen_settings>& spec) {
  using self = listen_settings;
  spec.field("address", &self::address,
             "The `host:port` to listen on. An input with none is served on `http.address`.");
  spec.field("cert_file", &self::cert_file,
             "Serves TLS with this PEM chain. Renewed files are picked up without a restart.");
  spec.field("key_file", &self::key_file, "The certificate's private key.");
  spec.field("certificates", &self::certificates,
             "Serves TLS with the one that has the name which the caller asks for (SNI), or else "
             "with the first.");
  spec.field("client_ca_file", &self::client_ca_file,
             "Callers must present a certificate issued by a CA in this file.");
  spec.field("ciphers", &self::ciphers,
             "An OpenSSL cipher list for TLS 1.2, in place of `ECDHE+AESGCM:ECDHE+CHACHA20`.");
  spec.field("trusted_proxies", &self::trusted_proxies,
             "Peers that may name the [client's address](listeners.md#the-clients-address).");
  spec.field("proxy_protocol", &self::proxy_protocol,
             "Each connection must come from `trusted_proxies`, and start with a PROXY protocol "
             "header that names the client.");
  spec.field("reuse_port", &self::reuse_port,
             "Lets a second eddy [take the address over](listeners.md#upgrading-the-binary).");
  spec.field("socket_mode", &self::socket_mode, "The permissions of a Unix socket, in octal.");
  spec.require(
      "address", "expected host:port, as in 127.0.0.1:8080, or unix:PATH", [](const self& s) {
        const auto path = net::unix_path(s.address);
        return path ? !path->empty() : s.address.empty() || net::parse_host_port(s.address);
      });
  spec.require("proxy_protocol", "list the load balancers in trusted_proxies",
               [](const self& s) { return !s.proxy_protocol || !s.trusted_proxies.empty(); });
  spec.require("socket_mode", "expected three octal digits, as in 660", [](const self& s) {
    const auto mode =
        std::string_view{s.socket_mode}.substr(s.socket_mode.starts_with('0') ? 1 : 0);
    return mode.size() == 3 && mode.find_first_not_of("01234567") == std::string_view::npos;
  });
  spec.require("", "TLS needs both cert_file and key_file", [](const self& s) {
    return s.cert_file.empty() == s.key_file.empty() &&
           (s.secure() || (s.client_ca_file.empty() && s.ciphers.empty()));
  });
  spec.require("certificates", "cannot stand beside cert_file; move that into the list",
               [](const self& s) { return s.certificates.empty() || s.cert_file.empty(); });
  const auto needs_address = [&spec](const std::string& field, auto member) {
    spec.require(
        field, "needs an address; for the shared one, set http." + field,
        [member](const self& s) { return !s.address.empty() || s.*member == self{}.*member; });
  };
  needs_address("cert_file", &self::cert_file);
  needs_address("certificates", &self::certificates);
  needs_address("trusted_proxies", &self::trusted_proxies);
  needs_address("reuse_port", &self::reuse_port);
}

}  // namespace eddy::plugin
