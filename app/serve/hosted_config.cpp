#include "app/serve/hosted_config.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "app/config/load_settings.hpp"
#include "app/serve/route_binding.hpp"
#include "core/value/json.hpp"

namespace eddy::app {
namespace {

using namespace std::string_view_literals;

constexpr std::array keys_of_process{"http"sv,   "logger"sv,      "metrics"sv,
                                     "limits"sv, "drain_delay"sv, "shutdown_timeout"sv};
/// These limits apply before a request's pipeline is known.
constexpr std::array limits_of_listener{"max_header_bytes"sv, "header_timeout"sv, "idle_timeout"sv};
constexpr std::array keys_of_tls{"cert_file"sv, "key_file"sv, "client_ca_file"sv, "certificates"sv};

bool is_among(std::span<const std::string_view> keys, const config::node& entry) {
  return std::ranges::find(keys, entry.key) != keys.end();
}

std::span<const config::node> entries_under(const config::node& root, std::string_view key) {
  const auto* section = root.find(key);
  if (section == nullptr || !section->is_map()) return {};
  return section->children;
}

void warn_of_process_setting(const config::node& entry, const std::string& path,
                             config::diagnostics& problems) {
  problems.warning(entry.key_where, path,
                   fmt::format("has no effect in a hosted pipeline; it is set for all of them, "
                               "with eddy serve {}",
                               path == "http.address" ? "--address" : "-s " + path + "=VALUE"));
}

/// Reports each setting that only the process can set, and replaces `http` with the process's own.
void apply_process_settings(config::node& root, const process_settings& process,
                            config::diagnostics& problems) {
  for (const auto* section : {"http", "metrics", "logger"}) {
    for (const auto& entry : entries_under(root, section)) {
      const auto path = config::join_path(section, entry.key);
      // Ignoring TLS settings would admit callers with less security than the config asks for.
      if (is_among(keys_of_tls, entry) && (!entry.text.empty() || !entry.children.empty())) {
        problems.error(entry.key_where, path,
                       "the listener is shared; give the input an address and TLS of its own, or "
                       "use eddy serve -s " +
                           path + "=FILE");
      } else if (path != "logger.access_log" && path != "http.cors") {
        warn_of_process_setting(entry, path, problems);
      }
    }
  }
  if (const auto* delay = root.find("drain_delay")) {
    warn_of_process_setting(*delay, delay->key, problems);
  }
  if (const auto* delay = root.find("shutdown_delay")) {
    problems.warning(delay->key_where, delay->key,
                     "has no effect in a hosted pipeline, whose end does not end the process");
  }
  // The config's own `http` is still validated, so that a typing error is reported here too.
  auto listener = process.http;
  if (const auto* own = root.find("http")) {
    http_settings checked;
    config::context top{problems};
    config::read_entry(*own, checked, top);
    // Keep `cors`, which is a default for the config's own routes.
    if (const auto* cors = own->find("cors")) {
      std::erase_if(listener.children, [](const auto& entry) { return entry.key == "cors"; });
      listener.children.push_back(*cors);
    }
  }
  std::erase_if(root.children, [](const auto& entry) { return entry.key == "http"; });
  root.children.push_back(std::move(listener));
}

void override_name(config::node& root, const std::string& name, config::diagnostics& problems) {
  const auto* own = root.find("name");
  if (own == nullptr || own->text == name) return;
  problems.warning(own->where, "name",
                   fmt::format("has no effect: this pipeline was put as \"{}\"", name));
  std::erase_if(root.children, [](const auto& entry) { return entry.key == "name"; });
}

void refuse_stdin(const plugin::input_plan& input, config::diagnostics& problems) {
  if (input.prototype->traits().reads_stdin) {
    problems.error(input.source->written.key_where, input.id.path,
                   "a hosted pipeline has no standard input; give it another input");
  }
  for (const auto* child : input.prototype->children()) refuse_stdin(*child, problems);
}

void warn_of_listener_limits(const config::node& root, const settings& config,
                             config::diagnostics& problems) {
  const auto shared = [](const route_binding& binding) { return binding.address.empty(); };
  if (std::ranges::none_of(claims_of(config), shared)) return;
  for (const auto& entry : entries_under(root, "limits")) {
    if (!is_among(limits_of_listener, entry)) continue;
    problems.warning(entry.key_where, "limits." + entry.key,
                     fmt::format("does not hold until a request has found this pipeline; for the "
                                 "shared listener use eddy serve -s limits.{}=VALUE",
                                 entry.key));
  }
}

}  // namespace

std::optional<process_settings> read_process_settings(const std::string& address,
                                                      const run_options& options,
                                                      config::diagnostics& problems) {
  const auto text = fmt::format(R"(http: {{address: {}, root_path: ""}})", json::write(address));
  const auto root = config::load_text(text, options.loading, problems);
  if (!root) return std::nullopt;
  constexpr auto misplaced = "belongs in each pipeline's config";
  for (const auto& entry : root->children) {
    if (!is_among(keys_of_process, entry)) problems.error(entry.key_where, entry.key, misplaced);
  }
  for (const auto& entry : entries_under(*root, "limits")) {
    if (is_among(limits_of_listener, entry)) continue;
    problems.error(entry.key_where, "limits." + entry.key, misplaced);
  }
  if (problems.has_errors()) return std::nullopt;
  auto config = read_settings(*root, {}, options.data_dir, problems);
  if (!config) return std::nullopt;
  const auto* http = root->find("http");
  if (!config->http.enabled) {
    problems.error(http->find("enabled")->where, "http.enabled", "pipelines share this listener");
    return std::nullopt;
  }
  return process_settings{std::move(*config), *http, options.data_dir};
}

hosted_config read_hosted(const std::string& name, std::string_view text,
                          const process_settings& process) {
  hosted_config found;
  config::load_options options;
  options.variables = [&](const std::string& variable) {
    auto content = config::process_environment(variable);
    if (content) found.variable_values.push_back(*content);
    return content;
  };
  config::diagnostics problems{name};
  if (auto root = config::load_text(text, options, problems)) {
    if (root->is_map()) {
      apply_process_settings(*root, process, problems);
      override_name(*root, name, problems);
    }
    found.config = read_settings(*root, name, process.data_dir, problems);
    if (found.config) {
      found.config->metrics = {};
      refuse_stdin(*found.config->input, problems);
      warn_of_listener_limits(*root, *found.config, problems);
    }
  }
  if (problems.has_errors()) found.config.reset();
  found.problems = problems.to_string();
  found.diagnostics = problems.sorted();
  for (auto& one : found.diagnostics) {
    one.path = problems.secrets()->redact_path(one.path, one.where);
    one.message = problems.secrets()->redact(one.message, one.where);
  }
  return found;
}

std::optional<bool> realtime_flag(std::string_view text) {
  config::diagnostics ignored;
  const auto root = config::load_text(text, {}, ignored);
  if (!root || !root->is_map()) return std::nullopt;
  bool realtime = false;
  config::context top{ignored};
  const auto* entry = root->find("realtime");
  if (entry != nullptr && !config::read_entry(*entry, realtime, top)) return std::nullopt;
  return realtime;
}

}  // namespace eddy::app
