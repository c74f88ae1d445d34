#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "app/testing/test_case.hpp"
#include "app/tracing/tracer_settings.hpp"
#include "bloblang/config.hpp"
#include "core/config/secret_values.hpp"
#include "core/config/spec.hpp"
#include "core/plugin/listen_settings.hpp"
#include "core/plugin/plan.hpp"
#include "core/runtime/pipeline_plan.hpp"
#include "plugins/lib/http_client/upstream_group.hpp"
#include "plugins/lib/http_server/cors.hpp"
#include "plugins/lib/routes/route.hpp"

namespace eddy {

void describe(config::spec<limits>& spec);

}  // namespace eddy

/// The top-level sections of a config file.
namespace eddy::app {

struct http_settings : plugin::listen_settings {
  http_settings() { address = "0.0.0.0:4195"; }

  bool enabled = true;
  std::string root_path = "/bento";
  /// Only validated here. Each input on this listener reads `http.cors` from the YAML itself.
  guards::cors_policy cors;

  static void describe(config::spec<http_settings>& spec);
};

/// An entry of the top-level `listeners`.
struct named_listener : plugin::listen_settings {
  std::string name;

  static void describe(config::spec<named_listener>& spec);
};

struct no_fields {
  static void describe(config::spec<no_fields>& /*spec*/) {}
};

struct prometheus_settings {
  bool use_histogram_timing = true;

  static void describe(config::spec<prometheus_settings>& spec);
};

struct metrics_settings {
  std::string address;
  std::string path = "/metrics";
  std::string type = "prometheus";
  std::optional<prometheus_settings> prometheus;
  std::optional<no_fields> none;
  bloblang::mapping mapping;

  static void describe(config::spec<metrics_settings>& spec);
};

/// `logger.access_log`: a boolean, or these fields.
struct access_log_settings {
  bool enabled = false;
  std::vector<std::string> fields;
  std::string file;
};

struct logger_settings : log::settings {
  access_log_settings access_log;

  static void describe(config::spec<logger_settings>& spec);
};

struct error_handling_settings {
  std::string strategy = "reject";
  std::optional<plugin::output_plan> dead_letter;

  static void describe(config::spec<error_handling_settings>& spec);
};

struct pipeline_settings {
  std::vector<plugin::processor_plan> processors;
  int threads = -1;

  static void describe(config::spec<pipeline_settings>& spec);
};

/// A whole config file.
struct settings {
  std::string name;
  bool realtime = false;
  std::vector<named_listener> listeners;
  std::vector<std::pair<std::string, eddy::http::named_upstream>> upstreams;
  eddy::routes::route_list route_list;
  eddy::routes::route_defaults route_defaults;
  /// With `routes`, it is the group of them all.
  std::optional<plugin::input_plan> input;
  std::optional<plugin::buffer_plan> buffer;
  pipeline_settings pipeline;
  std::optional<plugin::output_plan> output;
  plugin::resource_list<plugin::input> input_resources;
  plugin::resource_list<plugin::processor> processor_resources;
  plugin::resource_list<plugin::output> output_resources;
  plugin::resource_list<plugin::cache> cache_resources;
  plugin::resource_list<plugin::rate_limit> rate_limit_resources;
  error_handling_settings error_handling;
  http_settings http;
  metrics_settings metrics;
  logger_settings logger;
  tracer_settings tracer;
  eddy::limits limits;
  std::vector<std::string> credential_names;
  std::vector<std::string> public_names;
  std::vector<std::string> file_roots;
  duration drain_delay{};
  duration shutdown_delay{};
  std::optional<duration> shutdown_timeout;
  std::vector<test_case> tests;

  /// How many of `input` and `output` the file leaves to their defaults.
  int ends_left_out = 0;
  /// Whether dead letters go to the data directory, from where they can be sent again.
  bool keeps_dead_letters = false;
  /// The longest `timeout` of any route or component.
  duration longest_timeout{};
  /// Nothing if tracing is off.
  std::optional<tracing_plan> tracing;
  /// As in `pipeline_context`.
  std::set<std::string> kept_outputs;
  /// As in `pipeline_policy`.
  owned_keys owned;
  /// Values that must be hidden in any error from starting this config.
  std::shared_ptr<const config::secret_values> secrets = std::make_shared<config::secret_values>();

  static void describe(config::spec<settings>& spec);

  /// Returns each HTTP input once.
  std::vector<const plugin::input_plan*> routes() const;
  /// Returns the credential names that the config lists, and those that its routes read.
  eddy::credential_names credentials() const;
  /// As in `pipeline_policy`.
  std::vector<std::string> identity_headers() const;

  plugin::pipeline_plan pipeline_plan() const;
};

}  // namespace eddy::app
