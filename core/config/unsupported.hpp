#pragma once

#include <string_view>

#include "core/config/context.hpp"

/// Bento's fields that eddy lacks. Generated configs spell out every field, so one that is written
/// in a way that asks for nothing is accepted.
namespace eddy::config {

/// Reports `entry`, which is at the path of `ctx`, unless it asks for nothing. False for an error.
bool check_unsupported(const node& entry, const context& ctx);

/// Whether the unsupported field at this dotted path has any value that is accepted.
bool may_be_tolerated(std::string_view path);

}  // namespace eddy::config
