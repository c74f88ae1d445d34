#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "core/config/diagnostics.hpp"
#include "core/config/node.hpp"

namespace eddy::config {

/// The keys beside a job's `config` that count as if they were inside it.
inline constexpr auto job_pipeline_keys =
    std::to_array<std::string_view>({"name", "logger", "metrics", "tests"});
/// Those that describe a job or place it in a fleet, and do not change what it does.
inline constexpr auto job_fleet_keys =
    std::to_array<std::string_view>({"description", "namespace", "labels", "selector", "priority"});

/// The pipeline inside an Expanso job, joined by the job's `job_pipeline_keys`.
/// Nothing for a job without a pipeline. What is not a job is returned as it is.
std::optional<node> unwrap_job(node root, diagnostics& problems);

}  // namespace eddy::config
