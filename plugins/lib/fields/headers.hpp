#pragma once

#include "core/http/header_block.hpp"
#include "core/message/message.hpp"
#include "plugins/lib/fields/interpolated.hpp"

/// The `headers` field of components that build a request or a response.
namespace eddy::fields {

/// Evaluates the headers on the first message, and sets them in `out`. A header that fails to
/// evaluate is logged and left out.
void set_headers(const interpolated_map& headers, const batch& messages, header_block& out);

/// Returns an error message if a name is malformed, or is a hop-by-hop header that eddy manages.
std::optional<std::string> check_header_names(const interpolated_map& headers);

/// Corrects the charset in Content-Type. A config may copy that header from a body that has since
/// been converted to UTF-8.
void correct_charset(header_block& headers, const payload& changed);

}  // namespace eddy::fields
