#pragma once

#include <span>
#include <string>
#include <string_view>

namespace eddy::plugin {

/// Why there is no component of this kind and name: Bento has it and eddy does not, or it is
/// misspelt. Either way it names the nearest of those `known`.
std::string explain_unknown(std::string_view kind, std::string_view name,
                            std::span<const std::string_view> known);

}  // namespace eddy::plugin
