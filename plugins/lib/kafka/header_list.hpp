#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace eddy::kafka {

/// A record's headers, in order. Names may repeat, and a value may be null.
using header_list = std::vector<std::pair<std::string, std::optional<std::string>>>;

}  // namespace eddy::kafka
