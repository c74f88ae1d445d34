#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/config/diagnostics.hpp"
#include "core/config/environment.hpp"
#include "core/config/spec.hpp"
#include "net/http/url.hpp"
#include "net/tls/tls.hpp"

namespace eddy::app {

struct collector_settings {
  std::string address;
  std::string url = "localhost:4318";
  bool secure = false;

  static void describe(config::spec<collector_settings>& spec);
  result<net::url> endpoint() const;
};

struct sampling_settings {
  bool enabled = false;
  std::optional<double> ratio;

  static void describe(config::spec<sampling_settings>& spec);
};

struct open_telemetry_settings {
  std::vector<collector_settings> http;
  named_values tags;
  sampling_settings sampling;

  static void describe(config::spec<open_telemetry_settings>& spec);
};

/// The top-level `tracer`.
struct tracer_settings {
  struct no_tracer {
    static void describe(config::spec<no_tracer>& /*spec*/) {}
  };

  std::string type;
  std::optional<open_telemetry_settings> open_telemetry_collector;
  std::optional<no_tracer> none;

  static void describe(config::spec<tracer_settings>& spec);
};

/// What to trace and where to send it, from a config and the `OTEL_*` variables together.
struct tracing_plan {
  std::vector<net::url> collectors;
  /// Set if a collector speaks HTTPS.
  std::optional<net::tls_context> tls;
  named_values headers;
  named_values resource;
  double ratio = 1;
  bool parent_based = true;
  bool gzip = false;
  /// For one request to a collector.
  duration timeout = std::chrono::seconds{10};
  /// How long a batch is retried.
  duration export_timeout = std::chrono::seconds{30};
  /// How long spans wait for their batch to fill.
  duration delay = std::chrono::seconds{5};
  std::size_t max_queued = 16384;
  std::size_t max_batch = 512;
};

/// Returns nothing if tracing is off. A variable that eddy cannot use is a warning and never an
/// error, since a platform may set the same variables for every process.
std::optional<tracing_plan> plan_tracing(const tracer_settings& tracer,
                                         const config::environment& variables,
                                         config::diagnostics& problems);

}  // namespace eddy::app
