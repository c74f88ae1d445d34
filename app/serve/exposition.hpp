#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/telemetry/metrics.hpp"

namespace eddy::app {

/// Merges the rendered metrics of several registries into one Prometheus text, in which the samples
/// of each family must be contiguous.
class exposition {
 public:
  /// Adds a registry's series, labelled with `pipeline` unless that is empty. A family whose type
  /// conflicts with an earlier family is replaced by a comment, because a scraper would otherwise
  /// reject the whole text.
  void add(std::string_view rendered, std::string_view pipeline = {});

  std::string text() const;

 private:
  struct block {
    metrics::kind type;
    /// HELP, TYPE and the samples.
    std::string lines;
  };

  /// Returns the text to append the family's samples to, or null if the family conflicts.
  std::string* lines_for(std::string_view help_line, std::string_view type_line,
                         std::string_view pipeline);

  std::map<std::string, block, std::less<>> families_;
  std::string omissions_;
};

}  // namespace eddy::app
