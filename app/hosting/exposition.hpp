#pragma once

#include <map>
#include <string>
#include <string_view>

namespace eddy::app {

/// Joins what several registries have rendered. Prometheus wants each family in one piece.
class exposition {
 public:
  /// Unless `pipeline` is empty, each of these series gets it as a label.
  void add(std::string_view rendered, std::string_view pipeline = {});

  std::string text() const;

 private:
  /// Samples, by their family's HELP and TYPE lines.
  std::map<std::string, std::string, std::less<>> families_;
};

}  // namespace eddy::app
