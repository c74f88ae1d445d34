#include "core/runtime/unknown_component.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/config/diagnostics.hpp"

namespace eddy::plugin {
namespace {

/// Components of Bento or Redpanda Connect, and eddy's nearest equivalent.
struct substitution {
  std::string_view kind;
  /// Separated by spaces. A final `*` matches any ending.
  std::string_view names;
  std::string_view nearest;
};

// The first match counts.
constexpr auto substitutions = std::to_array<substitution>({
    {"input",
     "kafka_balanced redpanda_* ockam_kafka amqp_* aws_kinesis aws_sqs "
     "azure_queue_storage azure_service_bus_queue beanstalkd gcp_pubsub mqtt nanomsg nats* nsq "
     "pulsar redis_* s2 zmq4*",
     "kafka"},
    {"input", "csv file_tail fsevent parquet sftp hdfs aws_s3 azure_blob_storage gcp_cloud_storage",
     "file"},
    {"input", "socket socket_server websocket gateway", "http_server"},
    {"input", "batched dynamic inproc read_until sequence", "broker"},
    {"input", "subprocess", "stdin"},
    {"input",
     "grpc_client aws_* azure_* gcp_* sql_* cassandra cockroachdb_changefeed cypher "
     "discord etcd kubernetes_watch mongodb* mysql_cdc postgres_cdc twitter_search",
     "poll"},

    {"processor",
     "jq jmespath awk javascript python wasm template grok parse_log msgpack avro "
     "parquet_* opensnowcat file",
     "mapping"},
    {"processor", "redis_script", "redis"},
    {"processor", "nats_kv couchbase", "cache"},
    {"processor", "sentry_capture", "log"},
    {"processor", "sql", "sql_raw"},
    {"processor",
     "aws_* azure_* gcp_* nats_* nlp_* openai_* ollama_* command subprocess "
     "elasticsearch mongodb",
     "http"},

    {"output",
     "redpanda_* ockam_kafka amqp_* aws_kinesis* aws_sns aws_sqs azure_queue_storage "
     "beanstalkd gcp_pubsub mqtt nanomsg nats* nsq pulsar redis_* s2 zmq4*",
     "kafka"},
    {"output", "aws_s3* azure_blob_storage gcp_cloud_storage", "aws_s3"},
    {"output", "hdfs sftp duckdb_append cache", "file"},
    {"output", "dynamic inproc", "broker"},
    {"output", "http_server", "sync_response"},
    {"output", "subprocess", "stdout"},
    {"output", "sql", "sql_raw"},
    {"output",
     "aws_* azure_* gcp_* elasticsearch* snowflake_* cassandra couchbase cypher "
     "datadog_logs discord grpc_client mongodb opensearch pusher questdb slack_webhook socket "
     "splunk_hec websocket",
     "http_client"},

    {"cache", "ristretto ttlru", "lru"},
    {"cache", "memcached multilevel noop file sql mongodb couchbase nats_kv aws_* gcp_*", "memory"},
    {"buffer", "system_window", "memory"},
});

bool covers(const substitution& group, std::string_view name) {
  return std::ranges::any_of(split_list(group.names, ' '), [name](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  });
}

}  // namespace

std::string explain_unknown(std::string_view kind, std::string_view name,
                            std::span<const std::string_view> known) {
  const auto* group = std::ranges::find_if(substitutions, [&](const substitution& one) {
    return one.kind == kind && covers(one, name);
  });
  if (group == substitutions.end()) return config::unknown_name(kind, name, known);
  return fmt::format(R"(eddy does not have the {} "{}"; the nearest that it has is "{}")", kind,
                     name, group->nearest);
}

}  // namespace eddy::plugin
