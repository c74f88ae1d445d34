#pragma once

#include <set>
#include <string>

#include "core/runtime/pipeline_plan.hpp"

namespace eddy::app {

/// Returns the paths of the inputs, buffers and spools that no processor comes before.
std::set<std::string> unprocessed_sources(const plugin::pipeline_plan& plan);

}  // namespace eddy::app
