#include "app/reference.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "app/settings.hpp"
#include "core/plugin/cache.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/rate_limit.hpp"
#include "core/plugin/relay.hpp"
#include "plugins/builtin.hpp"

namespace eddy::app {
namespace {

/// It is no plugin: reading a config puts the resource itself in its place.
template <class Kind>
struct resource_reference {
  std::string label;

  static void describe(config::spec<resource_reference>& spec) {
    spec.name("resource")
        .summary(fmt::format(
            "Stands for the {} with this label under `{}`, in the config or in a file given with "
            "`-r`. All references share its counters and other state.",
            Kind::kind_name, Kind::resources_key));
    spec.value(&resource_reference::label, "The label.").required().not_empty();
  }
};

template <class Kind>
component_kind kind_of(std::string_view title) {
  constexpr bool is_end =
      std::is_same_v<Kind, plugin::input> || std::is_same_v<Kind, plugin::output>;
  component_kind kind{Kind::kind_name, title, is_end};
  for (const auto& plugin : builtin_plugins().all<Kind>()) {
    kind.components.push_back(plugin.declared);
  }
  if constexpr (is_end || std::is_same_v<Kind, plugin::processor>) {
    kind.components.push_back(&config::schema_of<resource_reference<Kind>>());
  }
  std::ranges::sort(kind.components, {}, &config::schema::name);
  return kind;
}

}  // namespace

const std::vector<component_kind>& component_kinds() {
  static const std::vector kinds{
      kind_of<plugin::input>("Inputs"),         kind_of<plugin::buffer>("Buffers"),
      kind_of<plugin::processor>("Processors"), kind_of<plugin::output>("Outputs"),
      kind_of<plugin::cache>("Caches"),         kind_of<plugin::rate_limit>("Rate limits")};
  return kinds;
}

std::string reference() {
  auto text =
      "# Config reference\n\n"
      "This is the output of `eddy list`. Any component takes a `label` beside its name, and any\n"
      "input or output a list of `processors`. A Bento field that eddy does not support is an\n"
      "error, unless it is switched off or has Bento's default. One that only adds to logs or\n"
      "metrics gets a warning.\n\n"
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
