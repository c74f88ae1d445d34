#include "app/reference.hpp"

#include "app/settings.hpp"
#include "core/plugin/cache.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/rate_limit.hpp"
#include "core/plugin/relay.hpp"
#include "plugins/builtin.hpp"

namespace eddy::app {
namespace {

template <class Kind>
std::string section(std::string_view title) {
  auto text = "\n## " + std::string{title} + '\n';
  for (const auto& plugin : builtin_plugins().all<Kind>()) {
    text += "\n### " + plugin.declared->name + ' ' + std::string{Kind::kind_name} + "\n\n";
    text += config::to_markdown(*plugin.declared);
  }
  return text;
}

}  // namespace

std::string reference() {
  return "# Config reference\n\n"
         "This is the output of `eddy list`. Any component takes a `label` beside its name, and "
         "any\n"
         "input or output a list of `processors`.\n\n"
         "## Top level\n\n" +
         config::to_markdown(config::schema_of<settings>()) + section<plugin::input>("Inputs") +
         section<plugin::buffer>("Buffers") + section<plugin::processor>("Processors") +
         section<plugin::output>("Outputs") + section<plugin::cache>("Caches") +
         section<plugin::rate_limit>("Rate limits");
}

}  // namespace eddy::app
