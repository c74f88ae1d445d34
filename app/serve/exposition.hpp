#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/telemetry/metrics.hpp"

namespace eddy::app {

/// Joins what several registries have rendered. Prometheus wants each family in one piece.
class exposition {
 public:
  /// Unless `pipeline` is empty, each of these series gets it as a label. A family that clashes
  /// with an earlier one is left out, with a comment, since a scraper would refuse the whole text.
  void add(std::string_view rendered, std::string_view pipeline = {});

  std::string text() const;

 private:
  struct block {
    metrics::kind type;
    /// HELP, TYPE and the samples.
    std::string lines;
  };

  /// Where the family's samples go, or null if it clashes.
  std::string* lines_for(std::string_view help_line, std::string_view type_line,
                         std::string_view pipeline);

  std::map<std::string, block, std::less<>> families_;
  std::string omissions_;
};

}  // namespace eddy::app
