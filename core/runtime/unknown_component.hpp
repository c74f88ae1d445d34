#pragma once

#include <span>
#include <string>
#include <string_view>

namespace eddy::plugin {

/// Returns the error message for an unknown component. For one of Bento's, it names eddy's nearest
/// equivalent. Otherwise it suggests the closest spelling among `known`.
std::string explain_unknown(std::string_view kind, std::string_view name,
                            std::span<const std::string_view> known);

}  // namespace eddy::plugin
