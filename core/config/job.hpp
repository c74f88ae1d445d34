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
/// The keys that describe or schedule a job. eddy ignores them.
inline constexpr auto job_ignored_keys =
    std::to_array<std::string_view>({"description", "namespace", "labels", "selector", "priority"});

/// Returns the pipeline inside an Expanso job, with the job's `job_pipeline_keys` added. Returns
/// nothing for a job without a pipeline, and `root` itself if it is not a job.
std::optional<node> unwrap_job(node root, diagnostics& problems);

}  // namespace eddy::config
