#include "plugins/lib/evaluation/size_budget.hpp"

#include <fmt/core.h>

namespace eddy::evaluation {

error size_budget::refusal() const {
  return {
      fault::too_large,
      fmt::format("the batch grows larger than limits.max_buffered_bytes ({} bytes)", max_bytes_)};
}

std::size_t size_budget::size_of(const message& made) {
  // Measure the form that exists: do not serialize a built document, or parse a service's response.
  if (made.rewritten && !made.from_service && made.content_type() == "application/json") {
    if (const auto document = made.json()) return (*document)->weight();
  }
  return made.body()->bytes.size();
}

}  // namespace eddy::evaluation
