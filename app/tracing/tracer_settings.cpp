#include "app/tracing/tracer_settings.hpp"

#include <algorithm>
#include <map>

#include "core/base/number_text.hpp"
#include "core/base/read_file.hpp"
#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"

namespace eddy::app {
namespace {

/// Reads the `OTEL_*` variables. Its warnings quote no value, since some hold credentials.
class otel_variables {
 public:
  otel_variables(const config::environment& variables, config::diagnostics& problems)
      : variables_{variables}, problems_{problems} {}

  /// An empty variable counts as unset.
  std::string text(const std::string& name) const { return variables_(name).value_or(""); }
  std::string word(const std::string& name) const { return ascii_lower(trim(text(name))); }

  /// Returns the name of an exporter's option: the one for traces if it is set, else the general.
  std::string exporter(const std::string& option) const {
    const auto own = "OTEL_EXPORTER_OTLP_TRACES_" + option;
    return text(own).empty() ? "OTEL_EXPORTER_OTLP_" + option : own;
  }

  void warn(const std::string& name, const std::string& problem) const {
    problems_.warning({}, name, problem);
  }

  void read(const std::string& name, std::size_t& number) const {
    if (text(name).empty()) return;
    const auto given = number_from<std::uint32_t>(word(name)).value_or(0);
    if (given == 0) return warn(name, "is ignored: expected a whole number above 0");
    number = given;
  }

  void read(const std::string& name, duration& span) const {
    std::size_t milliseconds = 0;
    read(name, milliseconds);
    if (milliseconds != 0) span = std::chrono::milliseconds{milliseconds};
  }

  named_values pairs(const std::string& name) const {
    named_values all;
    const auto list = text(name);
    for (const auto item : split_list(list, ',')) {
      const auto equals = item.find('=');
      const auto content = percent_decode(trim(item.substr(equals + 1)));
      if (equals == std::string_view::npos || equals == 0 || !content) {
        warn(name, "is ignored: expected NAME=VALUE,NAME=VALUE with percent-encoded values");
        return {};
      }
      all.emplace_back(trim(item.substr(0, equals)), *content);
    }
    return all;
  }

 private:
  const config::environment& variables_;
  config::diagnostics& problems_;
};

std::optional<net::url> collector_from(const otel_variables& variables) {
  const auto exporter = variables.word("OTEL_TRACES_EXPORTER");
  const auto name = variables.exporter("ENDPOINT");
  auto address = variables.text(name);
  if (exporter == "none" || (exporter.empty() && address.empty())) return std::nullopt;
  if (!exporter.empty() && exporter != "otlp") {
    variables.warn("OTEL_TRACES_EXPORTER", "tracing is off: eddy has only otlp");
    return std::nullopt;
  }
  // A collector that takes JSON takes Protobuf on the same port.
  const auto protocol = variables.exporter("PROTOCOL");
  if (const auto given = variables.word(protocol); !given.empty() && !given.starts_with("http/")) {
    variables.warn(protocol, "tracing is off: eddy sends http/protobuf, usually to port 4318");
    return std::nullopt;
  }
  auto url = net::parse_url(address.empty() ? "http://localhost:4318" : address);
  if (!url || url->userinfo) {
    variables.warn(name, "tracing is off: " +
                             (url ? "give credentials in OTEL_EXPORTER_OTLP_HEADERS, not in the URL"
                                  : url.error().summary));
    return std::nullopt;
  }
  if (name == "OTEL_EXPORTER_OTLP_ENDPOINT") {
    const auto end = std::min(url->target.find('?'), url->target.size());
    url->target.insert(end, url->target.substr(0, end).ends_with('/') ? "v1/traces" : "/v1/traces");
  }
  return std::move(*url);
}

void read_sampler(const otel_variables& variables, tracing_plan& plan) {
  const auto given = variables.word("OTEL_TRACES_SAMPLER");
  if (given.empty()) return;
  constexpr std::string_view prefix = "parentbased_";
  const bool parent_based = given.starts_with(prefix);
  const auto kind = given.substr(parent_based ? prefix.size() : 0);
  if (kind != "always_on" && kind != "always_off" && kind != "traceidratio") {
    return variables.warn("OTEL_TRACES_SAMPLER",
                          "is ignored: expected always_on, always_off or traceidratio, "
                          "with or without parentbased_");
  }
  plan.parent_based = parent_based;
  if (kind == "always_off") plan.ratio = 0;
  const auto argument = variables.word("OTEL_TRACES_SAMPLER_ARG");
  if (kind != "traceidratio" || argument.empty()) return;
  const auto ratio = number_from<double>(argument).value_or(-1);
  if (ratio < 0 || ratio > 1) {
    return variables.warn("OTEL_TRACES_SAMPLER_ARG", "is ignored: expected a number from 0 to 1");
  }
  plan.ratio = ratio;
}

named_values resource_from(const otel_variables& variables, const named_values& tags) {
  std::map<std::string, std::string> all{{"service.name", "eddy"},
                                         {"telemetry.sdk.name", "eddy"},
                                         {"telemetry.sdk.language", "cpp"},
                                         {"telemetry.sdk.version", EDDY_VERSION}};
  for (const auto& [name, text] : variables.pairs("OTEL_RESOURCE_ATTRIBUTES")) all[name] = text;
  if (auto name = variables.text("OTEL_SERVICE_NAME"); !name.empty()) {
    all["service.name"] = std::move(name);
  }
  for (const auto& [name, text] : tags) all[name] = text;
  return {all.begin(), all.end()};
}

result<net::tls_context> tls_from(const otel_variables& variables) {
  std::string roots;
  net::tls_identity own;
  for (const auto& [option, content] :
       {std::pair{"CERTIFICATE", &roots}, std::pair{"CLIENT_CERTIFICATE", &own.chain},
        std::pair{"CLIENT_KEY", &own.key}}) {
    const auto path = variables.text(variables.exporter(option));
    auto read = path.empty() ? std::string{} : read_file(path);
    if (!read) return fail(std::move(read.error()));
    *content = std::move(*read);
  }
  return net::tls_context::client(true, roots, {&own, own == net::tls_identity{} ? 0U : 1U});
}

}  // namespace

void collector_settings::describe(config::spec<collector_settings>& spec) {
  using self = collector_settings;
  spec.field("address", &self::address, "The collector's `host:port`, as in `localhost:4318`.");
  spec.field("url", &self::url, "An older name for `address`.");
  spec.field("secure", &self::secure, "Connects with HTTPS.");
  spec.require("address", "expected host:port, as in localhost:4318", [](const self& s) {
    const auto parsed = s.endpoint();
    return parsed && parsed->target == "/v1/traces" && !parsed->userinfo;
  });
}

result<net::url> collector_settings::endpoint() const {
  return net::parse_url(concatenate(
      {secure ? "https://" : "http://", address.empty() ? url : address, "/v1/traces"}));
}

void sampling_settings::describe(config::spec<sampling_settings>& spec) {
  using self = sampling_settings;
  spec.field("enabled", &self::enabled, "Samples by `ratio`, whatever a caller has decided.");
  spec.field("ratio", &self::ratio, "The fraction of traces to record.").min(0).max(1);
  spec.require("ratio", "is needed when sampling is enabled",
               [](const self& s) { return !s.enabled || s.ratio; });
}

void open_telemetry_settings::describe(config::spec<open_telemetry_settings>& spec) {
  using self = open_telemetry_settings;
  spec.field("http", &self::http, "Collectors that take OTLP over HTTP. Each gets every span.");
  spec.field("tags", &self::tags, "Attributes of the resource, such as `service.name`.");
  spec.field("sampling", &self::sampling, "Which traces are recorded.");
  spec.unsupported({"grpc"});
}

void tracer_settings::describe(config::spec<tracer_settings>& spec) {
  using self = tracer_settings;
  spec.field("open_telemetry_collector", &self::open_telemetry_collector, "Sends spans by OTLP.");
  spec.field("none", &self::none, "Turns tracing off, whatever the `OTEL_*` variables say.");
  spec.field("type", &self::type, "Not needed: the name of the field that is set.");
  spec.unsupported({"jaeger", "gcp_cloudtrace"});
  spec.require("type", "expected open_telemetry_collector or none", [](const self& s) {
    return s.type.empty() || s.type == "none" || s.type == "open_telemetry_collector";
  });
  spec.require("none", "set either none or open_telemetry_collector",
               [](const self& s) { return !s.none || !s.open_telemetry_collector; });
}

std::optional<tracing_plan> plan_tracing(const tracer_settings& tracer,
                                         const config::environment& variables,
                                         config::diagnostics& problems) {
  const otel_variables otel{variables, problems};
  if (tracer.none || tracer.type == "none" || otel.word("OTEL_SDK_DISABLED") == "true") {
    return std::nullopt;
  }
  const auto own = tracer.open_telemetry_collector.value_or(open_telemetry_settings{});
  tracing_plan plan;
  for (const auto& one : own.http) plan.collectors.push_back(one.endpoint().value());
  if (own.http.empty()) {
    auto collector = collector_from(otel);
    if (!collector) {
      if (tracer.open_telemetry_collector)
        otel.warn("tracer", "tracing is off: no collector is set");
      return std::nullopt;
    }
    plan.collectors.push_back(std::move(*collector));
  }
  if (std::ranges::any_of(plan.collectors, [](const auto& one) { return one.server.secure; })) {
    auto tls = tls_from(otel);
    if (!tls) {
      otel.warn("tracer", "tracing is off: " + tls.error().summary);
      return std::nullopt;
    }
    plan.tls = std::move(*tls);
  }

  if (own.sampling.enabled) {
    plan.ratio = own.sampling.ratio.value_or(1);
    plan.parent_based = false;
  } else {
    read_sampler(otel, plan);
  }
  plan.resource = resource_from(otel, own.tags);
  plan.headers = otel.pairs(otel.exporter("HEADERS"));
  const auto compression = otel.word(otel.exporter("COMPRESSION"));
  plan.gzip = compression == "gzip";
  if (!plan.gzip && !compression.empty() && compression != "none") {
    otel.warn(otel.exporter("COMPRESSION"), "is ignored: expected gzip or none");
  }
  otel.read(otel.exporter("TIMEOUT"), plan.timeout);
  otel.read("OTEL_BSP_EXPORT_TIMEOUT", plan.export_timeout);
  otel.read("OTEL_BSP_SCHEDULE_DELAY", plan.delay);
  otel.read("OTEL_BSP_MAX_QUEUE_SIZE", plan.max_queued);
  otel.read("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", plan.max_batch);
  plan.max_batch = std::min(plan.max_batch, plan.max_queued);
  return plan;
}

}  // namespace eddy::app
