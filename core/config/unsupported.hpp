#pragma once

#include <string_view>

#include "core/config/context.hpp"

/// Handles the Bento fields that eddy does not support. Generated configs spell out every field, so
/// such a field is accepted if its value has no effect.
namespace eddy::config {

/// Reports `entry`, at the path of `ctx`, unless its value has no effect. Returns false on an
/// error.
bool check_unsupported(const node& entry, const context& ctx);

/// Whether the unsupported field at this dotted path has any value that is accepted.
bool has_accepted_value(std::string_view path);

}  // namespace eddy::config
