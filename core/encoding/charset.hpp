#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/encoding/decompression.hpp"

/// How bytes become text. Every failure here is `fault::invalid`.
namespace eddy {

/// In lower case. Empty if the Content-Type has none.
std::string charset_of(std::string_view content_type);

/// Whether it is the type of a text that must be converted to be UTF-8.
bool declares_other_charset(std::string_view content_type);

/// The Content-Type for `bytes` that were made of a body of `content_type`. If they are UTF-8, any
/// other charset gives way to `utf-8`.
std::string relabelled(std::string_view content_type, std::string_view bytes);

/// The same for a Content-Type that the config sets, whose charset stays if it reads `bytes` right.
std::string corrected_label(std::string_view content_type, std::string_view bytes);

/// Converts a stream to UTF-8. A last step without input gives what was held back.
result<std::unique_ptr<decoder>> make_text_decoder(const std::string& charset);

result<std::string> to_utf8(std::string_view bytes, const std::string& charset);
result<std::string> from_utf8(std::string_view text, const std::string& charset);

/// A body in UTF-8. Its charset is that of its byte order mark, or else its Content-Type, or else
/// its XML declaration. The declaration and a form's `%` escapes are converted with it.
/// Nothing if there is nothing to convert: the body may then be UTF-8 with a mark, or no text.
result<std::optional<std::string>> transcode(std::string_view bytes, std::string_view content_type);

/// The offset of the first byte that is not UTF-8, or 0 for UTF-16 that has no byte order mark.
std::optional<std::size_t> find_non_utf8(std::string_view text);

/// Fails with the line and column of what `find_non_utf8` finds.
result<void> check_utf8(std::string_view text);

}  // namespace eddy
