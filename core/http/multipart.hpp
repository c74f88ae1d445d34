#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "core/base/error.hpp"
#include "core/message/message.hpp"

/// MIME multipart bodies (RFC 2046 and 7578), which are batches on the wire.
namespace eddy::multipart {

/// What the metadata keys of a part start with. Reading one is reading the body.
inline constexpr std::string_view key_prefix = "http_server_part_";

/// Whether a message is a multipart body, and not one of its parts.
bool is_unsplit(const message& candidate);

/// The form field that a part was split from. Nothing for a message that is no part.
std::optional<std::string_view> part_name(const message& one);

/// One message a part, each with the metadata of `whole` and the part's name, file name and type.
result<batch> split(const message& whole);

/// One body for all `parts`. Those that came from `split` keep their headers.
/// It is form data, or else like the Content-Type that they were `sent_as`.
result<std::shared_ptr<const payload>> join(const batch& parts, std::string_view sent_as = {});

}  // namespace eddy::multipart
