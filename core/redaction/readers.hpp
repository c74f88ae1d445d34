#pragma once

#include <string_view>

#include "core/base/error.hpp"
#include "core/redaction/scan.hpp"

/// One reader for each format. A reader walks a view into its scan's text, and tells the scan what
/// to hide. It reads a truncated text as far as it goes. If it fails, its earlier edits are kept.
namespace eddy::redaction {

/// Picks the reader by the Content-Type, and by how the body starts.
result<void> read_body(scan& pass, const field& at, std::string_view text,
                       std::string_view content_type);

/// Reads a text of unknown format, looking for JSON, XML, forms and URLs in it.
void read_text(scan& pass, const field& at, std::string_view text);

/// A quick check. Returns false if the text cannot hold any field for `read_text` to find.
bool may_hold_fields(std::string_view text);

/// Reads one JSON value or several, as in JSON Lines.
result<void> read_json(scan& pass, const field& at, std::string_view text);

/// Reads the JSON objects within another text, even malformed ones.
void read_embedded_json(scan& pass, const field& at, std::string_view text);

result<void> read_xml(scan& pass, const field& at, std::string_view text);

/// Reads a URL-encoded form, or a URL's query.
void read_form(scan& pass, const field& at, std::string_view text);

void read_url(scan& pass, const field& at, std::string_view text);

/// Finds credentials written as `name=value` or `name: value`, as in an env file, a connection
/// string, an HTTP head or GraphQL.
void read_assignments(scan& pass, const field& at, std::string_view text);

/// Reads server-sent events.
result<void> read_events(scan& pass, const field& at, std::string_view text);

result<void> read_multipart(scan& pass, const field& at, std::string_view text,
                            std::string_view boundary);

/// Whether `read_body` has a reader for this type, and so fails if such a body is malformed.
bool is_structured_type(std::string_view content_type);

constexpr bool is_blank(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

}  // namespace eddy::redaction
