#pragma once

#include <string_view>
#include <vector>

#include "bloblang/path.hpp"

namespace eddy::bloblang {

/// The parts of a message that a mapping names literally. A path starts with `this` for the
/// document, or with `@` for the metadata.
struct targets {
  std::vector<path> read;
  std::vector<path> assigned;

  /// Whether this mapping reads something that `other` assigns, or a part of that.
  bool depends_on(const targets& other) const;
};

/// `source` must be a valid mapping. Maps and imported files are not followed.
targets targets_of(std::string_view source);

}  // namespace eddy::bloblang
