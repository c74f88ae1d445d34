#include "core/config/unsupported.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/config/codec.hpp"
#include "core/config/yaml.hpp"

namespace eddy::config {
namespace {

struct unsupported_field {
  /// The last steps of the field's path.
  std::string_view path;
  /// The value, as YAML, with which the field has no effect.
  std::string_view no_op;
  std::string_view advice;
  /// A warning is for a field that changes no message and no response.
  severity level = severity::error;
};

constexpr std::string_view switched_off = "{enabled: false}";
/// For a field that matters only together with another, which is refused.
constexpr std::string_view any_value = "*";
constexpr std::string_view traces_itself = "a tracer carries the context in traceparent headers";
constexpr std::string_view only_otlp_http =
    "use open_telemetry_collector.http, usually on port 4318";
constexpr std::string_view named_topics = "list the topics by name";
constexpr std::string_view tunes_itself = "eddy tunes its Kafka client itself";
constexpr std::string_view only_prometheus = "have Prometheus scrape /metrics";
constexpr std::string_view only_access_keys =
    "give credentials.id and credentials.secret, or set AWS_ACCESS_KEY_ID and "
    "AWS_SECRET_ACCESS_KEY";

constexpr auto unsupported_fields = std::to_array<unsupported_field>({
    {"tracer.open_telemetry_collector.grpc", "[]", only_otlp_http},
    {"inject_tracing_map", "''", traces_itself},
    {"extract_tracing_map", "''", traces_itself},
    {"new_root_span_with_link", "false", traces_itself},
    {"http.basic_auth", switched_off, "guard each input with auth.basic"},
    {"http.debug_endpoints", "false", "eddy has no debug endpoints", severity::warning},
    {"logger.file", "{path: '', rotate: false, rotate_max_age_days: 0}",
     "logs go to standard error, which you can redirect"},
    {"logger.log_all_errors", "false", "each line keeps its level", severity::warning},
    {"error_handling.log", switched_off, "every failure is logged, without its message's body"},
    {"prometheus.add_go_metrics", "false", "eddy has no Go runtime", severity::warning},
    {"prometheus.add_process_metrics", "false", "eddy has no process_* series", severity::warning},
    {"prometheus.histogram_buckets", "[]", "the buckets are fixed"},
    {"prometheus.summary_quantiles_objectives",
     "[{quantile: 0.5, error: 0.05}, {quantile: 0.9, error: 0.01}, {quantile: 0.99, error: 0.001}]",
     "timings are histograms"},
    {"prometheus.push_url", "''", only_prometheus},
    {"prometheus.push_interval", any_value, {}},
    {"prometheus.push_job_name", any_value, {}},
    {"prometheus.push_basic_auth", any_value, {}},
    {"prometheus.file_output_path", "''", only_prometheus},
    {"prometheus.use_default_registry", "false", {}},
    {"oauth", switched_off, {}},
    {"digest_auth", switched_off, {}},
    {"negotiate", switched_off, {}},
    {"proxy_url", "''", "it makes no calls through a proxy, so leave it empty"},
    {"transport", "{}",
     "eddy speaks HTTP/1.1, and max_in_flight, timeout and connect_timeout bound its connections",
     severity::warning},
    {"enable_renegotiation", "false", "it does not renegotiate, so leave it false"},
    {"ws_path", "''", "it takes no WebSocket messages as input, so leave it empty"},
    {"ws_welcome_message", "''", {}},
    {"ws_rate_limit_message", "''", {}},
    {"memory.spillover", "false", "it would drop messages; a full buffer refuses them instead"},
    {"credentials.profile", "''", only_access_keys},
    {"credentials.from_ec2_role", "false", only_access_keys},
    {"credentials.role", "''", only_access_keys},
    {"credentials.role_external_id", any_value, {}},
    {"credentials.expiry_window", any_value, {}},
    {"unsafe_dynamic_query", "false", "values are only ever parameters, so use args_mapping"},
    {"init_verify_conn", "false", "eddy starts while a database is down, and keeps connecting"},
    {"secret_name", "''", "put the password in the dsn, or in PGPASSWORD"},
    {"iam_enabled", "false", "put a password in the dsn, or in PGPASSWORD"},
    {"azure", "{entra_enabled: false}", "put a password in the dsn, or in PGPASSWORD"},
    {"region", any_value, {}},
    {"endpoint", any_value, {}},
    {"credentials", any_value, {}},
    {"local.byte_size", "0", {}},
    {"protobuf.bsr", "[]", "export the module with buf, and name its folder in import_paths"},
    {"sanitize_namespace_names", "false", "it accepts any name in an Avro schema as it is"},
    {"sasl.token_cache", "''", {}},
    {"sasl.token_key", "''", {}},
    {"aws", any_value, {}},
    {"regexp_topics", "false", named_topics},
    {"regexp_topics_include", "[]", named_topics},
    {"regexp_topics_exclude", "[]", named_topics},
    {"kafka_franz.rate_limit", "''", "use the rate_limit processor"},
    {"group_balancers", "[range]", "eddy offers range and roundrobin", severity::warning},
    {"reconnect_on_unknown_topic_or_partition", any_value, {}},
    {"instance_id", "''", "eddy's members of a group are not static"},
    {"unordered_processing", switched_off, "set checkpoint_limit and batching on the input itself"},
    {"timely_nacks_maximum_wait", "''", {}},
    {"allow_auto_topic_creation", "true", "switch that off on the brokers"},
    {"uniform_bytes_options", "{bytes: 1MB, adaptive: false, keys: false}",
     "to keep keys together, use partitioner: murmur2_hash"},
    {"metadata_max_age", "5m", tunes_itself, severity::warning},
    {"fetch_max_bytes", "50MiB", tunes_itself, severity::warning},
    {"fetch_max_partition_bytes", "1MiB", tunes_itself, severity::warning},
    {"fetch_max_wait", "5s", tunes_itself, severity::warning},
    {"fetch_min_bytes", "1B", tunes_itself, severity::warning},
    {"preferring_lag", "0", tunes_itself, severity::warning},
    {"max_buffered_records", "10000", tunes_itself, severity::warning},
    {"request_timeout_overhead", "10s", tunes_itself, severity::warning},
    {"conn_idle_timeout", "20s", tunes_itself, severity::warning},
    {"redpanda.tcp", "{}", tunes_itself, severity::warning},
    {"partition_buffer_bytes", "1MB", tunes_itself, severity::warning},
    {"topic_lag_refresh_period", "5s", tunes_itself, severity::warning},
    {"max_yield_batch_bytes", "32KB", tunes_itself, severity::warning},
    {"broker_write_max_bytes", "100MiB", tunes_itself, severity::warning},
});

const unsupported_field* find_unsupported(std::string_view path) {
  const auto dotted = fmt::format(".{}", path);
  const auto* found = std::ranges::find_if(unsupported_fields, [&](const unsupported_field& known) {
    return dotted.ends_with(fmt::format(".{}", known.path));
  });
  return found == unsupported_fields.end() ? nullptr : found;
}

/// Returns true if everything in `written` is also in `no_op`.
bool is_subset_of(const node& written, const node& no_op) {
  if (written.is_null()) return true;
  if (written.kind != no_op.kind) return false;
  if (written.is_scalar()) return written.text == no_op.text;
  if (written.is_list()) return std::ranges::equal(written.children, no_op.children, is_subset_of);
  return std::ranges::all_of(written.children, [&](const node& entry) {
    const auto* usual = no_op.find(entry.key);
    return usual != nullptr && is_subset_of(entry, *usual);
  });
}

/// Accepts every spelling of false that a supported field accepts.
bool is_false(const node& written) {
  diagnostics ignored;
  bool enabled = false;
  return read_entry(written, enabled, context{ignored}) && !enabled;
}

bool is_switched_off(const node& written) {
  const auto* enabled = written.find("enabled");
  return enabled != nullptr ? is_false(*enabled) : written.is_map() || written.is_null();
}

bool is_no_op(const node& written, const unsupported_field& known) {
  if (known.no_op == any_value) return true;
  if (known.no_op == switched_off) return is_switched_off(written);
  if (known.no_op == "false") return is_false(written);
  const auto no_op = parse_flow_value(fmt::format("[{}]", known.no_op), {});
  return is_subset_of(written, no_op.value().children.front());
}

}  // namespace

bool check_unsupported(const node& entry, const context& ctx) {
  const auto* known = find_unsupported(ctx.path());
  if (known != nullptr && is_no_op(entry, *known)) return true;
  // As for any field, a value that holds an unset variable cannot be checked.
  if (known != nullptr && !entry.unset.empty()) return false;
  if (known != nullptr && known->level == severity::warning) {
    ctx.problems().warning(entry.key_where, ctx.path(),
                           fmt::format("has no effect: {}", known->advice));
    return true;
  }
  const auto advice = known != nullptr ? known->advice : std::string_view{};
  ctx.error_at_key(entry, fmt::format("eddy does not support this Bento field{}{}",
                                      advice.empty() ? "" : "; ", advice));
  return false;
}

bool has_accepted_value(std::string_view path) { return find_unsupported(path) != nullptr; }

}  // namespace eddy::config
