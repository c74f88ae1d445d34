#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/encoding/decompression.hpp"

/// The `header` of these functions is the value of Content-Encoding, which may be a list.
namespace eddy::content_coding {

/// Each layer may cost as much time and memory as a whole body.
inline constexpr std::size_t max_layers = 3;

/// In the order in which they were applied. Nothing if one is unknown.
std::optional<std::vector<compression>> algorithms_of(std::string_view header);

/// `deflate` means zlib's format, but some senders leave out its header, or mix it up with gzip.
/// The first two `bytes` tell.
compression as_wrapped(compression named, std::string_view bytes);

/// Whether it names no coding, or only `identity`.
bool is_identity(std::string_view header);

/// Whether eddy can undo each of the codings.
bool is_known(std::string_view header);

/// Whether `undo` would undo this algorithm, among any others.
bool includes(std::string_view header, compression algorithm);

/// Undoes the codings, last first. What lies between two of them may be `max_intermediate_bytes`
/// bytes long. If the data is bad or cut short, the sink gets as much as could be decoded before
/// the failure.
result<void> undo(std::string_view header, std::string_view bytes,
                  std::size_t max_intermediate_bytes, const decompression_sink& sink);

}  // namespace eddy::content_coding
