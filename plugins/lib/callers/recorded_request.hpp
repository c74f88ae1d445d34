#pragma once

#include <optional>

#include "core/message/message.hpp"

namespace eddy::callers {

/// A message's request as the journal may store it: without credentials, and without what the
/// pipeline has removed from the metadata or replaced there. With `keep_target`, the path and the
/// query lose only their credentials. Nothing for a message that has no request.
std::optional<http_request> recorded_request(const message& one, bool keep_target);

/// A request's path and query for an archive, by the same rules.
struct archived_target {
  std::string path;
  /// Empty, or from its question mark.
  std::string query;
  /// Byte for byte, but for a mask in place of each value that the two above leave out.
  std::string as_sent;
  /// The names of the masked values. An empty one stands for the whole path.
  std::vector<std::string> masked;
};

archived_target recorded_target(const message& one);

/// The caller's address. Empty if there is none, or the config keeps it from being stored.
std::string_view recorded_address(const metadata& keys);

/// Whether the pipeline has left alone the request's header of this name.
bool header_stands(const metadata& keys, std::string_view name);

/// Keys such as `X-User` or `Authorization` are headers. Keys such as `tenant` are the pipeline's.
bool spelled_as_header(std::string_view key);

}  // namespace eddy::callers
