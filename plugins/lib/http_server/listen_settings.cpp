#include "plugins/lib/http_server/listen_settings.hpp"

#include "net/socket/address.hpp"

namespace eddy::plugin {

void describe(config::spec<listen_settings>& spec) {
  using self = listen_settings;
  spec.field("address", &self::address,
             "The `host:port` to listen on. An input with none is served on `http.address`.");
  spec.field("cert_file", &self::cert_file,
             "Serves TLS with this PEM chain. Renewed files are picked up without a restart.");
  spec.field("key_file", &self::key_file, "The certificate's private key.");
  spec.field("client_ca_file", &self::client_ca_file,
             "Callers must present a certificate issued by a CA in this file.");
  spec.require("address", "expected host:port, as in 127.0.0.1:8080", [](const self& s) {
    return s.address.empty() || net::parse_host_port(s.address).has_value();
  });
  spec.require("", "TLS needs both cert_file and key_file", [](const self& s) {
    return s.cert_file.empty() ? s.key_file.empty() && s.client_ca_file.empty()
                               : !s.key_file.empty();
  });
  spec.require("cert_file", "needs an address; for the shared one, set http.cert_file",
               [](const self& s) { return s.cert_file.empty() || !s.address.empty(); });
}

}  // namespace eddy::plugin
