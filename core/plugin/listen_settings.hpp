#pragma once

#include <string>
#include <vector>

#include "core/http/address_range.hpp"

namespace eddy::plugin {

struct certificate_files {
  std::string cert_file;
  std::string key_file;

  bool operator==(const certificate_files&) const = default;
};

/// Where and how to accept connections.
struct listen_settings {
  std::string address;
  std::string cert_file;
  std::string key_file;
  std::vector<certificate_files> certificates;
  std::string client_ca_file;
  /// Empty for the default.
  std::string ciphers;
  std::vector<address_range> trusted_proxies;
  bool proxy_protocol = false;
  bool reuse_port = false;
  /// In octal.
  std::string socket_mode = "660";

  bool secure() const { return !cert_file.empty() || !certificates.empty(); }
  /// Whether every field but `address` has its default.
  bool only_address() const { return *this == listen_settings{.address = address}; }

  bool operator==(const listen_settings&) const = default;
};

}  // namespace eddy::plugin
