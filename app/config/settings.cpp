#include "app/config/settings.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "actors/server/access_log.hpp"
#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/http_route.hpp"
#include "core/value/json.hpp"
#include "net/socket/address.hpp"
#include "plugins/lib/fields/log_levels.hpp"
#include "plugins/lib/http_server/listen_settings.hpp"
#include "plugins/lib/journal/queue.hpp"

namespace eddy::config {

template <>
struct codec<app::access_log_settings> {
  struct as_object : app::access_log_settings {
    static void describe(spec<as_object>& spec) {
      spec.field("fields", &as_object::fields, "The fields to write, in place of the usual ones.")
          .not_empty();
      spec.field("file", &as_object::file, "A file to append to, in place of standard error.");
      spec.check("fields", [](const as_object& log) -> std::optional<std::string> {
        const auto known = actors::access_log::field_names();
        for (const auto& name : log.fields) {
          if (std::ranges::count(known, name) != 0) continue;
          return fmt::format("there is no field {}; choose from {}", name, fmt::join(known, ", "));
        }
        return std::nullopt;
      });
    }
  };

  static value_type type() {
    return {.name = "bool or object",
            .form = shape::object,
            .nullable = true,
            .nested = &schema_of<as_object>};
  }

  static bool read(const node& source, app::access_log_settings& out, context& ctx) {
    if (source.is_null()) return true;
    if (!source.is_map()) return config::read(source, out.enabled, ctx);
    as_object given;
    given.enabled = true;
    const bool valid = config::read(source, given, ctx);
    out = static_cast<app::access_log_settings&&>(given);
    return valid;
  }
};

}  // namespace eddy::config

namespace eddy {

void describe(config::spec<limits>& spec) {
  constexpr duration shortest = std::chrono::milliseconds{1};
  constexpr std::size_t gibibyte = std::size_t{1} << 30U;
  spec.field("max_header_bytes", &limits::max_header_bytes,
             "A request's line and headers (414 or 431), and a response's (502).")
      .bytes()
      .min(256)
      .max(1U << 20U);
  spec.field("max_body_bytes", &limits::max_body_bytes,
             "A body in memory, also after decompression (413). One that streams has no limit.")
      .bytes()
      .min(1)
      .max(gibibyte);
  spec.field("max_buffered_bytes", &limits::max_buffered_bytes,
             "All bodies in memory together (503). A quarter more is kept in "
             "[reserve](scaling.md#fair-shares) for routes and clients that did not fill it.")
      .bytes()
      .min(1);
  spec.field("max_streams", &limits::max_streams,
             "The requests in flight on one [HTTP/2](http2.md#limits) connection.")
      .min(1)
      .max(100'000);
  spec.field("max_stream_resets", &limits::max_stream_resets,
             "The requests that one HTTP/2 connection may cancel in a second.")
      .min(1)
      .max(1'000'000);
  spec.field("max_parts", &limits::max_parts, "The parts of a multipart body (413).").min(1);
  spec.field("max_json_depth", &limits::max_json_depth, "Nested arrays and objects (400).")
      .min(1)
      .max(json::depth_ceiling);
  spec.field("max_mapping_depth", &limits::max_mapping_depth, "Maps applied within maps (500).")
      .min(1);
  spec.field("max_mapping_steps", &limits::max_mapping_steps,
             "The steps that one run of a mapping may take (500).")
      .min(1);
  spec.field("max_value_bytes", &limits::max_value_bytes, "A value that a mapping builds (500).")
      .bytes()
      .min(1)
      .max(gibibyte);
  spec.field("max_journal_bytes", &limits::max_journal_bytes,
             "What the pipeline may keep in the [journal](journal.md) (503).")
      .bytes()
      .min(1);
  spec.field("min_transfer_rate", &limits::min_transfer_rate,
             "Bytes a second. While memory or connections are short, a caller that sends (408) or "
             "reads more slowly is [cut](scaling.md#slow-callers). 0 cuts nobody.")
      .bytes();
  spec.field("header_timeout", &limits::header_timeout,
             "For a TLS handshake, and for a request's header to arrive (408).")
      .min(shortest);
  spec.field("idle_timeout", &limits::idle_timeout,
             "Between requests, and for a small body to arrive (408) or be taken.")
      .min(shortest);
  spec.field("stream_timeout", &limits::stream_timeout,
             "How long a stream or a tunnel may be silent.")
      .min(shortest);
}

namespace app {
namespace {

void collect_routes(const plugin::input_plan& plan, std::vector<const plugin::input_plan*>& found) {
  if (plugin::as_route(plan) != nullptr) found.push_back(&plan);
  auto children = plan.prototype->children();
  // A broker's `copies` lists a child several times in a row.
  children.erase(std::ranges::unique(children).begin(), children.end());
  for (const auto* child : children) collect_routes(*child, found);
}

bool has_distinct(const std::vector<named_listener>& all, std::string named_listener::* field) {
  std::set<std::string> seen;
  return std::ranges::all_of(
      all, [&](const auto& one) { return (one.*field).empty() || seen.insert(one.*field).second; });
}

}  // namespace

void http_settings::describe(config::spec<http_settings>& spec) {
  using self = http_settings;
  spec.field("enabled", &self::enabled, "Serves `/ping`, `/ready`, `/version` and `/metrics`.");
  spec.include<plugin::listen_settings>();
  spec.field("root_path", &self::root_path, "A prefix under which every path is also served.");
  spec.field("cors", &self::cors,
             "For each `http_server` that has neither an `address` nor an enabled `cors`.");
  spec.unsupported({"basic_auth", "debug_endpoints"});
  spec.require("address", "expected host:port, as in 127.0.0.1:4195",
               [](const self& s) { return !s.enabled || !s.address.empty(); });
}

void named_listener::describe(config::spec<named_listener>& spec) {
  spec.field("name", &named_listener::name, "Lets a route choose this listener.");
  spec.include<plugin::listen_settings>();
  spec.require("address", "is required",
               [](const named_listener& s) { return !s.address.empty(); });
}

void prometheus_settings::describe(config::spec<prometheus_settings>& spec) {
  spec.field("use_histogram_timing", &prometheus_settings::use_histogram_timing,
             "Always in effect.");
  spec.unsupported({"add_go_metrics", "add_process_metrics", "file_output_path",
                    "histogram_buckets", "push_basic_auth", "push_interval", "push_job_name",
                    "push_url", "summary_quantiles_objectives", "use_default_registry"});
}

void metrics_settings::describe(config::spec<metrics_settings>& spec) {
  using self = metrics_settings;
  spec.field("address", &self::address, "Serves `/metrics` here, and not on `http.address`.");
  spec.field("prometheus", &self::prometheus, "The default, and the only format.");
  spec.field("none", &self::none, "`{}`: serves no metrics.");
  spec.field("type", &self::type, "The older way to choose between `prometheus` and `none`.")
      .options({"prometheus", "none"});
  spec.field("path", &self::path, "The path at which metrics are served.")
      .options({"/metrics", "/stats"});
  spec.field("mapping", &self::mapping,
             "[Renames, relabels or deletes](operations.md#changing-series) each series.");
  spec.unsupported({"aws_cloudwatch", "influxdb", "json_api", "logger", "statsd"});
  spec.require("address", "expected host:port, as in 127.0.0.1:9090", [](const self& s) {
    return s.address.empty() || net::parse_host_port(s.address).has_value();
  });
}

void logger_settings::describe(config::spec<logger_settings>& spec) {
  using self = logger_settings;
  spec.field("level", &self::threshold, "OFF, FATAL, ERROR, WARN, INFO, DEBUG or TRACE.");
  spec.field("format", &self::style, "Logs go to standard error.")
      .options({{"logfmt", log::format::logfmt}, {"json", log::format::json}});
  spec.field("add_timestamp", &self::add_timestamp, "Starts each line with the time.");
  spec.field("level_name", &self::level_name, "The key that holds a line's level.");
  spec.field("timestamp_name", &self::timestamp_name, "The key that holds a line's time.");
  spec.field("message_name", &self::message_name, "The key that holds a line's text.");
  spec.field("static_fields", &self::static_fields, "Keys and values to add to every line.");
  spec.field("access_log", &self::access_log,
             "Writes a [line of JSON](operations.md#the-access-log) for each request.");
  spec.unsupported({"file", "log_all_errors"});
}

void error_handling_settings::describe(config::spec<error_handling_settings>& spec) {
  using self = error_handling_settings;
  spec.field("strategy", &self::strategy,
             "With `none`, outputs and responses accept a message that a processor failed on.")
      .options({"reject", "none"});
  spec.field("dead_letter", &self::dead_letter,
             "The output for undeliverable messages when no caller is waiting. Unset, it is "
             "`dead-letters.jsonl` in the data directory.");
  spec.unsupported({"log"});
  spec.require("dead_letter",
               "nobody waits for a dead letter; use an output that keeps it, or drop",
               [](const self& s) {
                 return !s.dead_letter || !s.dead_letter->prototype ||
                        !s.dead_letter->prototype->traits().echoes;
               });
}

void pipeline_settings::describe(config::spec<pipeline_settings>& spec) {
  using self = pipeline_settings;
  spec.field("processors", &self::processors, "Processors that run in order on every message.");
  spec.field("threads", &self::threads, "Not needed: use `--threads`.");
  spec.warn("threads",
            "has no effect: --threads sets the shards, and an input's order is always kept",
            [](const self& s) { return s.threads <= 0; });
}

void settings::describe(config::spec<settings>& spec) {
  using self = settings;
  spec.summary("The top level of a config file.");
  spec.field("name", &self::name, "The pipeline's name. Unset, it is the file's stem.");
  spec.field("realtime", &self::realtime, "Makes it a [realtime pipeline](realtime.md).");
  spec.field("routes", &self::route_list, "[Routes](routes.md), in place of `input` and `output`.");
  spec.field("route_defaults", &self::route_defaults, "Fields that each of the `routes` inherits.");
  spec.field("listeners", &self::listeners,
             "[Where](listeners.md) the `routes` are served. Unset, that is `http.address`.");
  spec.field("upstreams", &self::upstreams, "Named [groups of servers](upstreams.md).");
  spec.require("routes",
               "replace input, buffer, pipeline.processors and output; give each route its "
               "processors and its output",
               [](const self& s) {
                 return !s.route_list.all ||
                        (!s.input && !s.output && !s.buffer && s.pipeline.processors.empty());
               });
  spec.require("listeners", "these serve routes, and there are none; an input has its own address",
               [](const self& s) { return s.listeners.empty() || s.route_list.all; });
  spec.require("listeners", "each needs its own address and name", [](const self& s) {
    return has_distinct(s.listeners, &named_listener::address) &&
           has_distinct(s.listeners, &named_listener::name);
  });
  spec.field("input", &self::input, "Unset, it is `stdin`.");
  spec.field("buffer", &self::buffer, "Acknowledges the input before the processors run.");
  spec.field("pipeline", &self::pipeline, "What happens between the input and the output.");
  spec.field("output", &self::output, "Unset, it is `stdout`.");
  spec.field("input_resources", &self::input_resources, "Inputs for `resource: LABEL`.");
  spec.field("processor_resources", &self::processor_resources,
             "Processors for `resource: LABEL`.");
  spec.field("output_resources", &self::output_resources, "Outputs for `resource: LABEL`.");
  spec.field("cache_resources", &self::cache_resources, "Caches, each with a label.");
  spec.field("rate_limit_resources", &self::rate_limit_resources,
             "Rate limits, each with a label.");
  spec.field("error_handling", &self::error_handling, "What becomes of messages that fail.");
  spec.field("http", &self::http, "The shared listener.");
  spec.field("metrics", &self::metrics, "See [operations](operations.md#metrics).");
  spec.field("logger", &self::logger, "See [operations](operations.md#logs).");
  spec.field("tracer", &self::tracer, "See [tracing](tracing.md).");
  spec.field("limits", &self::limits,
             "Size and time limits. Each shows the status that a caller gets when it is exceeded.");
  spec.field("credential_names", &self::credential_names,
             "More names of [credentials](delivery.md#credentials), to keep from archives and "
             "logs.");
  spec.field("public_names", &self::public_names,
             "Names that only look like those of credentials, and so may be archived and logged.");
  spec.field("file_roots", &self::file_roots,
             "Folders to which a path that is [computed from a "
             "message](operations.md#paths-and-names-from-messages) may lead. The working "
             "directory is always one.");
  spec.field("drain_delay", &self::drain_delay,
             "After SIGTERM, how long to go on serving while `/ready` fails.");
  spec.field(
      "shutdown_timeout", &self::shutdown_timeout,
      "How long accepted work may take after `drain_delay`. Unset, it is 5s more than the longest "
      "`timeout` in the config, and at least 20s.");
  spec.field("shutdown_delay", &self::shutdown_delay, "How long to stay up after the input ends.");
  spec.field("tests", &self::tests, "What [`eddy test`](testing.md) runs.");
}

std::vector<const plugin::input_plan*> settings::routes() const {
  std::vector<const plugin::input_plan*> found;
  if (input) collect_routes(*input, found);
  return found;
}

eddy::credential_names settings::credentials() const {
  eddy::credential_names all{.extra = credential_names, .exempt = public_names};
  for (const auto* plan : routes()) {
    const auto& route = *plugin::as_route(*plan);
    for (const auto& name : route.credential_names()) {
      if (std::ranges::count(all.extra, name) == 0) all.extra.push_back(name);
      if (route.issues_credentials()) all.own.push_back(name);
    }
  }
  return all;
}

std::vector<std::string> settings::identity_headers() const {
  std::set<std::string> names;
  for (const auto* plan : routes()) {
    for (const auto& header : plugin::as_route(*plan)->identity_headers()) {
      names.insert(canonical_header_name(header));
    }
  }
  // Guards have to read these first. One that names such a header replaces it afterwards.
  for (const auto* plan : routes()) {
    for (const auto& header : plugin::as_route(*plan)->credential_names()) {
      names.erase(canonical_header_name(header));
    }
  }
  names.erase("Authorization");
  names.erase("Cookie");
  return {names.begin(), names.end()};
}

plugin::pipeline_plan settings::pipeline_plan() const {
  plugin::pipeline_plan plan{*input, {}, pipeline.processors, *output, *error_handling.dead_letter};
  if (buffer && buffer->prototype->traits().stores) plan.buffer = plugin::as_output(*buffer);
  plan.retried_letters = journal::queue::dead_letter_reader();
  return plan;
}

}  // namespace app
}  // namespace eddy
