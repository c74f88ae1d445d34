#include "plugins/lib/evaluation/size_budget.hpp"

#include <fmt/core.h>

namespace eddy::evaluation {

error size_budget::refusal() const {
  return {fault::too_large,
          fmt::format("the batch grows larger than limits.max_buffered_bytes ({} bytes)", most_)};
}

std::size_t size_budget::size_of(const message& made) {
  // A document that a processor built need not be written out, nor a service's answer parsed.
  if (made.rewritten && !made.from_service && made.content_type() == "application/json") {
    if (const auto document = made.json()) return (*document)->weight();
  }
  return made.body()->bytes.size();
}

}  // namespace eddy::evaluation
