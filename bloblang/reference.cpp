#include "bloblang/reference.hpp"

#include <fmt/format.h>

#include "bloblang/library.hpp"

namespace eddy::bloblang {

std::string reference() {
  std::string page = "# Bloblang functions and methods\n";
  for (const auto& one : library::standard().all()) {
    if (one.has(trait::unlisted)) continue;
    page += fmt::format("\n### `{}`\n\n{}\n", one.name, one.summary);
  }
  return page;
}

}  // namespace eddy::bloblang
