#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/message/message.hpp"

/// Gives a response's source the shape that its type asks for.
namespace eddy::responses {

enum class body_format : std::uint8_t { json, xml, text };

std::string default_content_type(body_format wanted);

/// The source's own type if it is a kind of text that browsers do not run, or else plain text.
std::string text_type(std::string_view source_type);

/// A body that is JSON as its value, and any other as a string. Several are an array.
result<value> data_of(const batch& messages);

/// A lone body that already has the shape stays as it is, and so does an empty one.
result<std::shared_ptr<const payload>> convert(const batch& messages, body_format wanted);

std::shared_ptr<const payload> convert(const value& data, body_format wanted,
                                       const pipeline_policy& policy);

}  // namespace eddy::responses
