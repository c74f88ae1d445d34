#pragma once

#include <string>
#include <string_view>

#include "core/message.hpp"

/// How `cached` stores what its processors made. Metadata is left out, and with it any credential.
namespace eddy::caching {

std::string encode_result(const batch& made);

/// Copies of `subject`, with the stored bodies.
result<batch> decode_result(std::string_view stored, const message& subject);

}  // namespace eddy::caching
