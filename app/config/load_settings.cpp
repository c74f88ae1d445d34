#include "app/config/load_settings.hpp"

#include "app/config/longest_timeout.hpp"
#include "app/config/owned_keys.hpp"
#include "app/config/route_checks.hpp"
#include "app/dead_letter_file.hpp"
#include "core/runtime/graph_check.hpp"
#include "plugins/builtin.hpp"
#include "plugins/lib/http_server/webhook_route.hpp"

namespace eddy::app {
namespace {

using config::map_entry;
using config::text_entry;

template <class Plan>
void default_to(std::optional<Plan>& component, std::string_view path, config::node written,
                const config::context& top) {
  auto ctx = top.child(path);
  if (!component) config::read(config::map_of(std::move(written)), component, ctx);
}

}  // namespace

std::optional<settings> load_settings(const std::string& path, const config::load_options& options,
                                      const std::filesystem::path& data_dir,
                                      config::diagnostics& problems) {
  const auto root = config::load_file(path, options, problems);
  if (!root) return std::nullopt;
  return read_settings(*root, std::filesystem::path{path}.stem(), data_dir, problems);
}

std::optional<settings> read_settings(const config::node& root, const std::string& default_name,
                                      const std::filesystem::path& data_dir,
                                      config::diagnostics& problems) {
  plugin::parse_state components{builtin_plugins()};
  components.root = &root;
  components.data_dir = data_dir;
  const auto* name = root.find("name");
  components.pipeline_name = name != nullptr && !name->text.empty() ? name->text : default_name;
  config::context ctx{problems, &components};
  settings loaded;
  if (!config::read(root, loaded, ctx)) return std::nullopt;

  loaded.secrets = problems.secrets();
  loaded.name = components.pipeline_name;
  if (loaded.metrics.type == "none") loaded.metrics.none.emplace();
  if (loaded.route_list.all) {
    loaded.input = loaded.route_list.all;
    // No message gets here, since each route has its own output.
    default_to(loaded.output, "output", map_entry("drop", {}), ctx);
  }
  loaded.ends_left_out = (loaded.input ? 0 : 1) + (loaded.output ? 0 : 1);
  default_to(loaded.input, "input", map_entry("stdin", {}), ctx);
  default_to(loaded.output, "output", map_entry("stdout", {}), ctx);
  loaded.keeps_dead_letters = !loaded.error_handling.dead_letter;
  default_to(loaded.error_handling.dead_letter, "error_handling.dead_letter",
             map_entry("file", {text_entry("path", dead_letter_file::path_in(data_dir)),
                                text_entry("private", "true")}),
             ctx);
  check_routes(loaded, problems);
  plugin::lint_context found{problems};
  found.realtime = loaded.realtime;
  found.credentials = loaded.credentials();
  check_graph(loaded.pipeline_plan(), found, [&] { loaded.owned = keys_owned_by(found); });
  if (loaded.realtime) guards::require_webhook(*loaded.input, problems);
  loaded.kept_outputs = std::move(found.kept_outputs);
  if (problems.has_errors()) return std::nullopt;
  loaded.tracing = plan_tracing(loaded.tracer, config::process_environment, problems);
  loaded.longest_timeout = longest_timeout_of(loaded, root);
  return loaded;
}

}  // namespace eddy::app
