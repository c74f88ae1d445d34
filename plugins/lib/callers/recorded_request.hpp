#pragma once

#include <optional>

#include "core/message/message.hpp"

/// The parts of a caller's request that may be stored in the journal or an archive.
namespace eddy::callers {

/// Returns a message's request as the journal may store it, or nothing if it has no request.
///
/// Leaves out credentials, and whatever the pipeline has removed or replaced in the metadata. With
/// `keep_target`, the path and the query lose only their credentials.
std::optional<http_request> recorded_request(const message& one, bool keep_target);

/// A request's path and query for an archive, filtered as in `recorded_request`.
struct archived_target {
  std::string path;
  /// Starts with `?`, unless it is empty.
  std::string query;
  /// The target as the caller sent it, with a mask over each value that the pipeline has changed,
  /// and over each path parameter that is a credential.
  std::string as_sent;
  /// The names of the masked values. An empty one stands for the whole path.
  std::vector<std::string> masked;
};

archived_target recorded_target(const message& one);

/// Returns the caller's address. Empty if there is none, or the config keeps it from being stored.
std::string_view recorded_address(const metadata& keys);

/// Whether the pipeline has neither removed nor replaced this request header in the metadata.
bool header_stands(const metadata& keys, std::string_view name);

/// Whether a metadata key looks like a header, as `X-User` and `Authorization` do and `tenant` does
/// not.
bool spelled_as_header(std::string_view key);

}  // namespace eddy::callers
