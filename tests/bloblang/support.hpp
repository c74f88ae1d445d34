#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "bloblang/mapping.hpp"

namespace eddy::bloblang::test {

/// Fails the test if `source` does not compile.
mapping compiled(std::string_view source);

/// Returns the body that the mapping makes, or else "deleted" or "error: " and the reason.
std::string run(std::string_view source, const message& input);
std::string run(std::string_view source, std::string body = "{}");

/// Fails the test if the mapping succeeds.
error failure_of(std::string_view source, const message& input);
error failure_of(std::string_view source, std::string body = "{}");

/// Returns the syntax error as "offset: message", or "compiles".
std::string compile_error(std::string_view source);

/// Returns a message in a pipeline with this policy, which must outlive it.
message message_with_policy(const pipeline_policy& policy, std::string body = "{}");

/// `GET /users/7?user=from-query&page=2`, with credentials and a cookie.
message from_request(std::string body = "{}");

std::string repeated(std::string_view text, std::size_t times);

}  // namespace eddy::bloblang::test
