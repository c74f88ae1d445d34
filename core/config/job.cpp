#include "core/config/job.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace eddy::config {
namespace {

std::vector<std::string_view> all_job_keys() {
  std::vector<std::string_view> keys{"config", "type"};
  keys.insert(keys.end(), job_pipeline_keys.begin(), job_pipeline_keys.end());
  keys.insert(keys.end(), job_ignored_keys.begin(), job_ignored_keys.end());
  return keys;
}

bool joins_the_pipeline(std::string_view key) {
  return std::ranges::find(job_pipeline_keys, key) != job_pipeline_keys.end();
}

}  // namespace

std::optional<node> unwrap_job(node root, diagnostics& problems) {
  auto* config = root.find("config");
  if (config == nullptr || (root.find("type") == nullptr && root.find("input") != nullptr)) {
    return root;
  }
  if (!config->is_map()) {
    problems.error(config->where, "config",
                   fmt::format("expected a map that holds the pipeline, not {}", shown(*config)));
    return std::nullopt;
  }

  node pipeline{.kind = node_kind::map,
                .children = std::move(config->children),
                .where = config->where,
                .key_where = config->key_where,
                .unset = std::move(config->unset)};
  const auto job_keys = all_job_keys();
  for (auto& entry : root.children) {
    if (std::ranges::find(job_keys, entry.key) == job_keys.end()) {
      problems.error(entry.key_where, entry.key,
                     "unknown job field; " + suggest(entry.key, job_keys));
    } else if (entry.key == "type" && entry.text != "pipeline") {
      problems.error(entry.where, entry.key,
                     fmt::format("eddy runs jobs of type \"pipeline\", not {}", shown(entry)));
    } else if (!joins_the_pipeline(entry.key)) {
      continue;
    } else if (const auto* inner = pipeline.find(entry.key)) {
      problems.error(entry.key_where, entry.key,
                     fmt::format("is also set inside config, on line {}; remove one of the two",
                                 inner->key_where.line));
    } else {
      pipeline.children.push_back(std::move(entry));
    }
  }
  return pipeline;
}

}  // namespace eddy::config
