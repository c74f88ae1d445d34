#pragma once

#include <set>
#include <string>
#include <vector>

#include "plugins/lib/compare/noise.hpp"

namespace eddy::app {

/// One request that shows a difference. Its text is cut short, and safe for a terminal.
struct example {
  struct line {
    std::string text;
    bool differs = false;
  };

  struct version {
    /// The field's value.
    std::string brief;
    /// The part of the response around the field.
    std::vector<line> lines;
  };

  std::string id;
  std::string request;
  version expected;
  version actual;
};

/// Shows the `withheld` values masked.
example example_of(const archive::record& stored, const compare::trial& responses,
                   const compare::difference& place, const std::set<const value*>& withheld);

}  // namespace eddy::app
