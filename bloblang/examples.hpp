#pragma once

#include <span>
#include <string_view>

namespace eddy::bloblang {

/// An example in the reference page. The tests run each on the message that the page describes.
struct example {
  /// The space-separated names of the functions and methods that it is shown under.
  std::string_view shows;
  std::string_view mapping;
  /// The body that the mapping makes.
  std::string_view result;

  bool is_for(std::string_view name) const;
};

std::span<const example> examples();

}  // namespace eddy::bloblang
