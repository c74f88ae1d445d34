#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "core/base/error.hpp"
#include "core/message/message.hpp"

/// Converts between MIME multipart bodies (RFC 2046 and 7578) and batches of messages.
namespace eddy::multipart {

/// The prefix of a part's metadata keys. A config that reads such a key needs the body.
inline constexpr std::string_view key_prefix = "http_server_part_";

/// Whether a message is a multipart body, and not one of its parts.
bool is_unsplit(const message& candidate);

/// Returns the name of the form field that a part came from, or nullopt if the message is not a
/// part.
std::optional<std::string_view> part_name(const message& one);

/// Returns one message per part. Each has the metadata of `whole`, plus the part's name, file name
/// and type.
result<batch> split(const message& whole);

/// Joins `parts` into one body. Parts that came from `split` keep their headers. The Content-Type
/// is `sent_as` with a new boundary, or multipart/form-data if `sent_as` has no boundary.
result<std::shared_ptr<const payload>> join(const batch& parts, std::string_view sent_as = {});

}  // namespace eddy::multipart
