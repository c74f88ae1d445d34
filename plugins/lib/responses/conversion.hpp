#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/message/message.hpp"

/// Converts a response's source to the format that its `type` asks for.
namespace eddy::responses {

enum class body_format : std::uint8_t { json, xml, text };

std::string default_content_type(body_format wanted);

/// Returns `source_type` if it is a text type that browsers do not execute, or else text/plain.
std::string text_type(std::string_view source_type);

/// Returns a JSON body as its value, and any other body as a string. Several messages give an
/// array.
result<value> data_of(const batch& messages);

/// Converts messages to one body. A single body that is empty, or already in the format, is not
/// converted.
result<std::shared_ptr<const payload>> convert(const batch& messages, body_format wanted);

std::shared_ptr<const payload> convert(const value& data, body_format wanted,
                                       const pipeline_policy& policy);

}  // namespace eddy::responses
