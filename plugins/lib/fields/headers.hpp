#pragma once

#include "core/http/header_block.hpp"
#include "core/message/message.hpp"
#include "plugins/lib/fields/interpolated.hpp"

/// The `headers` of a request or a response.
namespace eddy::fields {

/// One that cannot be evaluated is logged and left out.
void set_headers(const interpolated_map& headers, const batch& messages, header_block& out);

/// Why these cannot be the names of configured headers, if so.
std::optional<std::string> check_header_names(const interpolated_map& headers);

/// A config may copy the Content-Type of a body that has since been converted to UTF-8.
void correct_charset(header_block& headers, const payload& changed);

}  // namespace eddy::fields
