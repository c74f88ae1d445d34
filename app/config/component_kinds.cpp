#include "app/config/component_kinds.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/cache.hpp"
#include "core/plugin/input.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/rate_limit.hpp"
#include "plugins/builtin.hpp"

namespace eddy::app {
namespace {

/// Documents `resource: LABEL`. It is not a plugin: the parser substitutes the resource itself.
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
  constexpr bool is_input_or_output =
      std::is_same_v<Kind, plugin::input> || std::is_same_v<Kind, plugin::output>;
  component_kind kind{Kind::kind_name, title, is_input_or_output};
  for (const auto& plugin : builtin_plugins().all<Kind>()) {
    kind.components.push_back(plugin.declared);
  }
  if constexpr (is_input_or_output || std::is_same_v<Kind, plugin::processor>) {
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

}  // namespace eddy::app
