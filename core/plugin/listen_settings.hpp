#pragma once

#include <string>

namespace eddy::plugin {

/// Where and how to accept connections.
struct listen_settings {
  std::string address;
  std::string cert_file;
  std::string key_file;
  std::string client_ca_file;

  bool operator==(const listen_settings&) const = default;
};

}  // namespace eddy::plugin
