#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/encoding/decompression.hpp"

/// Decodes HTTP bodies. Each `header` is the value of Content-Encoding, which may be a list.
namespace eddy::content_coding {

/// Each layer may cost as much time and memory as a whole body.
inline constexpr std::size_t max_layers = 3;

/// Returns the algorithms in the order they were applied, or nothing if one is unknown.
std::optional<std::vector<compression>> algorithms_of(std::string_view header);

/// Returns the format that the first two `bytes` show. `deflate` means zlib's format, but some
/// senders leave out the zlib header, or mix it up with gzip.
compression detect_format(compression named, std::string_view bytes);

/// Returns true if the header names no coding, or only `identity`.
bool is_identity(std::string_view header);

/// Returns true if eddy can decode every coding in the header.
bool is_known(std::string_view header);

/// Returns true if decoding the header's codings involves `algorithm`.
bool includes(std::string_view header, compression algorithm);

/// Decodes the codings, last first. `max_intermediate_bytes` limits the data between two layers. If
/// the data is invalid or truncated, the sink still gets what was decoded before the failure.
result<void> decode(std::string_view header, std::string_view bytes,
                    std::size_t max_intermediate_bytes, const decompression_sink& sink);

}  // namespace eddy::content_coding
