#include "app/config/reference.hpp"

#include <fmt/core.h>

#include "app/config/component_kinds.hpp"
#include "app/config/settings.hpp"

namespace eddy::app {

std::string reference() {
  auto text =
      "# Config reference\n\n"
      "This is the output of `eddy list`. Any component takes a `label` beside its name, and any\n"
      "input or output a list of `processors`. Any output takes a\n"
      "[`response`](response-stage.md).\n\n"
      "A Bento field that eddy does not support is an error, unless it is switched off or has\n"
      "Bento's default. One that only adds to logs or metrics gets a warning.\n\n"
      "## Top level\n\n" +
      config::to_markdown(config::schema_of<settings>());
  for (const auto& kind : component_kinds()) {
    text += fmt::format("\n## {}\n", kind.title);
    for (const auto* declared : kind.components) {
      text += fmt::format("\n### {} {}\n\n{}", declared->name, kind.name,
                          config::to_markdown(*declared));
    }
  }
  return text;
}

}  // namespace eddy::app
