#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/config/environment.hpp"
#include "core/config/spec.hpp"
#include "net/http/url.hpp"
#include "net/tls/tls.hpp"
#include "plugins/lib/s3/signer.hpp"

namespace eddy::s3 {

/// Where a bucket is, and how to get into it.
struct bucket_access {
  std::string name;
  net::origin server;
  /// `/NAME`, or empty if the host names the bucket.
  std::string root;
  std::string region;
  access_key key;
  /// Empty if the system's roots verify the server.
  std::optional<net::tls_context> tls;
};

struct credential_fields : access_key {
  static void describe(config::spec<credential_fields>& spec);
};

/// The fields that say where a bucket is.
struct bucket_fields {
  std::string bucket;
  std::string region;
  std::string endpoint;
  bool force_path_style_urls = false;
  credential_fields credentials;

  static void describe(config::spec<bucket_fields>& spec);

  /// Fills in what the fields leave out from AWS's variables. Throws std::runtime_error if
  /// something is missing or malformed.
  bucket_access locate(const config::environment& variables = config::process_environment) const;
};

/// Returns the endpoint that the environment names, or an empty string.
std::string endpoint_from(const config::environment& variables);

/// Returns the key under which to store an object of this name, or an error if S3 cannot.
///
/// Some servers resolve `.` and `..` as folders do, which would let a name leave its prefix. So
/// the dots of such a segment become `%2E`.
result<std::string> object_key(std::string_view name);

}  // namespace eddy::s3
