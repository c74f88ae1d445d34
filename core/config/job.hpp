#pragma once

#include <optional>

#include "core/config/diagnostics.hpp"
#include "core/config/node.hpp"

namespace eddy::config {

/// The pipeline inside an Expanso job, joined by the job's `name`, `logger` and `metrics`.
/// Nothing for a job without a pipeline. What is not a job is returned as it is.
std::optional<node> unwrap_job(node root, diagnostics& problems);

}  // namespace eddy::config
