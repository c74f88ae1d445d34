#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <string_view>

#include "core/crypto/hashing.hpp"
#include "net/http/upstream_request.hpp"

namespace eddy::s3 {

struct access_key {
  std::string id;
  std::string secret;
  /// Only a temporary key has one.
  std::string token;
};

/// Returns the SHA-256 of `bytes`, as hex digits.
std::string sha256_hex(std::string_view bytes);

/// Returns a query in the one form that a signature covers: escaped, and sorted by name.
std::string canonical_query(named_values parameters);

/// Signs requests with AWS Signature Version 4. Use it on one thread.
class signer {
 public:
  signer(access_key key, std::string region) : key_{std::move(key)}, region_{std::move(region)} {}

  /// Adds Authorization and the headers that go with it. The signature covers all headers, which
  /// must include Host and repeat no name. The target must be in canonical form already.
  void sign(net::upstream_request& request, std::string_view body_sha256, std::time_t now);

 private:
  const crypto::mac_key& key_for(std::string_view day);

  access_key key_;
  std::string region_;
  /// Deriving a key takes four HMACs, and it serves for a day.
  std::string day_;
  std::optional<crypto::mac_key> day_key_;
};

}  // namespace eddy::s3
