#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/http/address_range.hpp"
#include "core/http/header_block.hpp"

namespace eddy::net {

/// Returns the client of a request that came from `proxy`, which is one of `trusted`.
///
/// Each proxy appends its caller to X-Forwarded-For, so the client is the last entry that is not
/// trusted. What stands before it is the client's own claim. An entry that is no address ends the
/// search at the proxy that wrote it.
std::string forwarded_client(const header_block& headers, std::string_view proxy,
                             std::span<const address_range> trusted);

}  // namespace eddy::net
