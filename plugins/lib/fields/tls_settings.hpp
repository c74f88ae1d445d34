#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/config/spec.hpp"
#include "net/tls/tls.hpp"

namespace eddy::fields {

struct client_certificate {
  std::string cert;
  std::string key;
  std::string cert_file;
  std::string key_file;
  std::string password;

  static void describe(config::spec<client_certificate>& spec);
};

/// The `tls` field of a component that makes outgoing connections.
struct tls_settings {
  bool enabled = false;
  bool skip_cert_verify = false;
  std::string root_cas;
  std::string root_cas_file;
  std::vector<client_certificate> client_certs;

  static void describe(config::spec<tls_settings>& spec);

  /// The effective settings, with the contents of their files.
  struct material {
    bool verify = true;
    std::string roots;
    std::vector<net::tls_identity> identities;
  };
  /// Throws std::runtime_error if a file cannot be read.
  material load() const;

  /// Throws std::runtime_error if the settings are unusable.
  net::tls_context client_context() const;

  /// Says what is wrong with the certificates or the key. Files that cannot be read are left to the
  /// start, since a config may be checked on another machine.
  std::optional<std::string> check_pem() const;
};

}  // namespace eddy::fields

template <>
struct eddy::config::codec<eddy::fields::tls_settings> {
  static value_type type();
  static bool read(const node& source, fields::tls_settings& out, context& ctx);
};
