#include "app/serve/exposition.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace eddy::app {
namespace {

std::string with_pipeline(std::string_view sample, std::string_view pipeline) {
  const auto name = sample.substr(0, sample.find_first_of("{ "));
  const bool has_labels = sample[name.size()] == '{';
  return fmt::format("{}{{pipeline=\"{}\"{}{}", name, pipeline, has_labels ? "," : "} ",
                     sample.substr(name.size() + 1));
}

metrics::family family_in(std::string_view type_line) {
  const auto words = split_list(type_line, ' ');
  const auto name = words.at(2);
  if (words.at(3) == "histogram") return {name, metrics::kind::histogram, {}};
  return {name, words.at(3) == "gauge" ? metrics::kind::gauge : metrics::kind::counter, {}};
}

}  // namespace

std::string* exposition::lines_for(std::string_view help_line, std::string_view type_line,
                                   std::string_view pipeline) {
  const auto added = family_in(type_line);
  const auto same = families_.find(added.name);
  if (same != families_.end() && same->second.type == added.type) return &same->second.lines;
  const auto conflicting = std::ranges::find_if(families_, [&](const auto& other) {
    return metrics::clash(added, {other.first, other.second.type, {}});
  });
  if (conflicting != families_.end()) {
    omissions_ +=
        fmt::format("# Left out: {}{}{}, as {} has another type elsewhere.\n", added.name,
                    pipeline.empty() ? "" : " of pipeline ", pipeline, conflicting->first);
    return nullptr;
  }
  block fresh{added.type, fmt::format("{}\n{}\n", help_line, type_line)};
  return &families_.emplace(added.name, std::move(fresh)).first->second.lines;
}

void exposition::add(std::string_view rendered, std::string_view pipeline) {
  std::string heading;
  std::string* samples = nullptr;
  for (const auto line : split_list(rendered, '\n')) {
    if (line.starts_with("# HELP ")) {
      heading = line;
    } else if (line.starts_with("# TYPE ")) {
      samples = lines_for(heading, line, pipeline);
    } else if (samples != nullptr) {
      samples->append(pipeline.empty() ? std::string{line} : with_pipeline(line, pipeline));
      samples->push_back('\n');
    }
  }
}

std::string exposition::text() const {
  std::string all = omissions_;
  for (const auto& [name, family] : families_) all.append(family.lines);
  return all;
}

}  // namespace eddy::app
