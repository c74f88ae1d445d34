#include "plugins/lib/scanning/delimiter.hpp"

namespace eddy::scanning {

std::optional<std::string> delimiter_of(std::string_view codec) {
  constexpr std::string_view custom = "delim:";
  if (codec == "lines") return "\n";
  if (codec == "all-bytes") return "";
  if (codec.starts_with(custom) && codec != custom) return std::string{codec.substr(custom.size())};
  return std::nullopt;
}

}  // namespace eddy::scanning
