#pragma once

#include <string>
#include <string_view>

#include "core/http/http_response.hpp"

/// The format in which `idempotency` keeps a response: its status, its headers and its body.
namespace eddy::guards {

/// The body must be in memory. Cookies are left out, since they are credentials.
std::string encode_answer(const http_response& response);

/// Fails if `stored` is not in this format, or if `account` has no room for the body.
result<http_response> decode_answer(std::string_view stored, memory_account account);

}  // namespace eddy::guards
