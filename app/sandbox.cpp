#include "app/sandbox.hpp"

namespace eddy::app {

metadata sandbox_metadata() {
  static const pipeline_policy policy{.limits = {.max_body_bytes = std::size_t{4} << 20U,
                                                 .max_buffered_bytes = std::size_t{64} << 20U,
                                                 .max_mapping_steps = 2'000'000,
                                                 .max_value_bytes = std::size_t{4} << 20U}};
  const auto origin = std::make_shared<exchange>();
  origin->policy = &policy;
  return metadata{origin};
}

}  // namespace eddy::app
