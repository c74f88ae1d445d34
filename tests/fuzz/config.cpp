// The input is a config, which is checked as `eddy lint` would, and never run.
#include "app/config/load_settings.hpp"
#include "fuzz.hpp"

void eddy::fuzz::try_input(std::string_view input) {
  const config::load_options options{.variables = [](const std::string& name) {
    return name == "UNSET" ? std::nullopt : std::optional{name};
  }};
  config::diagnostics problems;
  const auto root = config::load_text(input, options, problems);
  const bool usable = root && app::read_settings(*root, "fuzz", "eddy-data", problems);
  require(usable != problems.has_errors(), "a config is refused exactly when it has an error");
  for (const auto& problem : problems.sorted()) {
    require(!problem.message.empty(), "each finding says something");
  }
}
