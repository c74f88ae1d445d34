#pragma once

#include <optional>

#include "core/message.hpp"

namespace eddy::callers {

/// A message's request as it may be stored: without credentials, and without what the pipeline has
/// removed from the metadata or replaced there. With `keep_target`, the path and the query lose
/// only their credentials. Nothing for a message that has no request.
std::optional<http_request> recorded_request(const message& one, bool keep_target);

/// Keys such as `X-User` or `Authorization` are headers. Keys such as `tenant` are the pipeline's.
bool spelled_as_header(std::string_view key);

/// Whether a header of a request or a response may be stored.
bool may_record(const header& field, const credential_names& credentials);

}  // namespace eddy::callers
