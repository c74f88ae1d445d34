#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/http/header_block.hpp"

/// Reads what S3 responds.
namespace eddy::s3 {

struct response {
  unsigned status = 0;
  header_block headers;
  std::string body;
};

/// Returns why a request failed, or nothing if it succeeded.
///
/// The error is permanent only if S3 blames the object itself. An operator can mend a wrong key or
/// a missing bucket, so those are temporary. It is an `outage` if no other request would succeed.
std::optional<error> failure_of(const response& answer, std::string_view method);

struct listed_object {
  std::string key;
  std::uint64_t size = 0;
};

/// One page of a response to ListObjectsV2.
struct listing {
  std::vector<listed_object> objects;
  /// Empty on the last page.
  std::string continuation_token;

  static result<listing> parse(std::string_view text);
};

}  // namespace eddy::s3
