#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/encoding/decompression.hpp"

/// Charset detection and conversion. Every failure here is `fault::invalid`.
namespace eddy {

/// Returns the Content-Type's charset in lower case, or an empty string.
std::string charset_of(std::string_view content_type);

/// Returns true if the Content-Type declares text that must be converted to UTF-8.
bool declares_other_charset(std::string_view content_type);

/// Returns the Content-Type for `bytes` derived from a body of `content_type`. If `bytes` are
/// UTF-8, any other charset is replaced by `utf-8`.
std::string relabel_charset(std::string_view content_type, std::string_view bytes);

/// Like `relabel_charset`, for a Content-Type that the config sets. Keeps a charset that decodes
/// `bytes` to the same text, or that is unknown.
std::string corrected_content_type(std::string_view content_type, std::string_view bytes);

/// Returns a decoder that converts a stream to UTF-8. A last step without input flushes it.
result<std::unique_ptr<decoder>> make_text_decoder(const std::string& charset);

result<std::string> to_utf8(std::string_view bytes, const std::string& charset);
result<std::string> from_utf8(std::string_view text, const std::string& charset);

/// Converts a body to UTF-8, including its XML declaration and a form's `%` escapes. The charset
/// comes from the byte order mark, or else the Content-Type, or else the XML declaration. Returns
/// nothing if no conversion applies; the body may then be binary, or UTF-8 with a byte order mark.
result<std::optional<std::string>> transcode(std::string_view bytes, std::string_view content_type);

/// Returns the offset of the first byte that is not UTF-8, or 0 for UTF-16 with no byte order mark.
std::optional<std::size_t> find_non_utf8(std::string_view text);

/// Fails with the line and column of what `find_non_utf8` finds.
result<void> check_utf8(std::string_view text);

}  // namespace eddy
