#pragma once

#include <string_view>

#include "core/base/error.hpp"
#include "core/redaction/scan.hpp"

/// One reader for each format. Each takes a view into the text of its scan, and reads a text that
/// is cut short as far as it goes. One that fails keeps the edits that it has made.
namespace eddy::redaction {

/// Picks the reader by the Content-Type, and by how the body starts.
result<void> read_body(scan& pass, const field& at, std::string_view text,
                       std::string_view content_type);

/// A text of no known format. It reads whatever JSON, XML, form or URL it finds there.
void read_text(scan& pass, const field& at, std::string_view text);

/// Whether a byte of this text could be a part of what `read_text` finds.
bool may_hold_fields(std::string_view text);

/// One JSON value or several, as in JSON Lines.
result<void> read_json(scan& pass, const field& at, std::string_view text);

/// The JSON objects within another text, even those that are broken.
void read_embedded_json(scan& pass, const field& at, std::string_view text);

result<void> read_xml(scan& pass, const field& at, std::string_view text);

/// A URL-encoded form, or a URL's query.
void read_form(scan& pass, const field& at, std::string_view text);

void read_url(scan& pass, const field& at, std::string_view text);

/// Credentials in a text such as an env file, a connection string, an HTTP head or GraphQL.
void read_assignments(scan& pass, const field& at, std::string_view text);

result<void> read_events(scan& pass, const field& at, std::string_view text);

result<void> read_multipart(scan& pass, const field& at, std::string_view text,
                            std::string_view boundary);

/// Whether a body of this type would be refused if it could not be read.
bool is_structured_type(std::string_view content_type);

constexpr bool is_blank(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

}  // namespace eddy::redaction
