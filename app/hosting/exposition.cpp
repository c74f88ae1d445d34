#include "app/hosting/exposition.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

namespace eddy::app {
namespace {

std::string with_pipeline(std::string_view sample, std::string_view pipeline) {
  const auto name = sample.substr(0, sample.find_first_of("{ "));
  const bool has_labels = sample[name.size()] == '{';
  return fmt::format("{}{{pipeline=\"{}\"{}{}", name, pipeline, has_labels ? "," : "} ",
                     sample.substr(name.size() + 1));
}

}  // namespace

void exposition::add(std::string_view rendered, std::string_view pipeline) {
  std::string heading;
  std::string* samples = nullptr;
  for (const auto line : split_list(rendered, '\n')) {
    if (line.starts_with("# HELP ")) {
      heading = line;
    } else if (line.starts_with("# TYPE ")) {
      samples = &families_[fmt::format("{}\n{}\n", heading, line)];
    } else if (samples != nullptr) {
      samples->append(pipeline.empty() ? std::string{line} : with_pipeline(line, pipeline));
      samples->push_back('\n');
    }
  }
}

std::string exposition::text() const {
  std::string all;
  for (const auto& [heading, samples] : families_) all.append(heading).append(samples);
  return all;
}

}  // namespace eddy::app
