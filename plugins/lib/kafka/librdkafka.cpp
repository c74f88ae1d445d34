#include "plugins/lib/kafka/librdkafka.hpp"

#include <array>
#include <stdexcept>

#include <fmt/core.h>
#include <sys/mman.h>
#include <syslog.h>

#include "core/base/file_descriptor.hpp"
#include "core/telemetry/log.hpp"
#include "store/durable_file.hpp"

#ifdef EDDY_ASAN
#include <sanitizer/lsan_interface.h>

#include "plugins/lib/kafka/oauth_bearer.hpp"
#endif

namespace eddy::kafka {
namespace {

using error_text = std::array<char, 512>;

void log_line(const rd_kafka_t* /*handle*/, int level, const char* facility, const char* text) {
  // Important failures also arrive as error events. An offset reset appears only in this log.
  if (level <= LOG_WARNING && std::string_view{facility} == "OFFSET" &&
      std::string_view{text}.find("offset reset") != std::string_view::npos) {
    return log::write(log::level::warn,
                      "a partition no longer has the next offset, so reading resumes at its oldest "
                      "record",
                      {{"detail", text}});
  }
  log::write(log::level::debug, text, {{"librdkafka", facility}});
}

/// librdkafka 2.0 sends a certificate's issuers only if it reads them from a file. Returns an
/// in-memory file with the chain, which must stay open until the handle is created.
file_descriptor set_certificate_chain_file(rd_kafka_conf_t* conf) {
  std::size_t size = 0;
  if (rd_kafka_conf_get(conf, "ssl.certificate.pem", nullptr, &size) != RD_KAFKA_CONF_OK) {
    return file_descriptor{};
  }
  std::string chain(size, '\0');
  rd_kafka_conf_get(conf, "ssl.certificate.pem", chain.data(), &size);
  const std::string_view text{chain.data(), size - 1};
  file_descriptor file{::memfd_create("certificate chain", MFD_CLOEXEC)};
  if (!file || !store::write_all(file.get(), {&text, 1})) {
    throw std::runtime_error{"cannot pass on the client certificate: " + describe_errno()};
  }
  const auto path = fmt::format("/proc/self/fd/{}", file.get());
  rd_kafka_conf_set(conf, "ssl.certificate.location", path.c_str(), nullptr, 0);
  return file;
}

}  // namespace

owned_conf make_conf(const named_values& properties, int events) {
  owned_conf conf{rd_kafka_conf_new()};
  error_text why{};
  for (const auto& [name, content] : properties) {
    if (rd_kafka_conf_set(conf.get(), name.c_str(), content.c_str(), why.data(), why.size()) !=
        RD_KAFKA_CONF_OK) {
      throw std::runtime_error{why.data()};
    }
    if (name == bearer_property) {
      rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf.get(), refresh_token);
      rd_kafka_conf_enable_sasl_queue(conf.get(), 1);
    }
  }
  rd_kafka_conf_set_log_cb(conf.get(), log_line);
  rd_kafka_conf_set_events(conf.get(), events);
  return conf;
}

rd_kafka_t* make_handle(rd_kafka_type_t type, owned_conf conf) {
  error_text why{};
  const auto chain = set_certificate_chain_file(conf.get());
  // The config is given up even on failure. librdkafka has then freed its interceptors already, and
  // destroying it would free them again.
  auto* settings = conf.release();
  std::size_t size = 0;
  const bool needs_tokens =
      rd_kafka_conf_get(settings, bearer_property, nullptr, &size) == RD_KAFKA_CONF_OK;
  auto* handle = rd_kafka_new(type, settings, why.data(), why.size());
  if (handle != nullptr) {
    if (auto* failure =
            needs_tokens ? rd_kafka_sasl_background_callbacks_enable(handle) : nullptr) {
      log::write(log::level::error, "cannot get tokens for Kafka",
                 {{"error", rd_kafka_error_string(failure)}});
      rd_kafka_error_destroy(failure);
    }
    return handle;
  }
#ifdef EDDY_ASAN
  __lsan_ignore_object(settings);
#endif
  throw std::runtime_error{why.data()};
}

std::string event_error_text(rd_kafka_event_t* event) {
  std::string reason = rd_kafka_event_error_string(event);
  constexpr int first_with_right_nonce = 0x020601ff;
  if (rd_kafka_event_error(event) == RD_KAFKA_RESP_ERR__AUTHENTICATION &&
      reason.find("SCRAM") != std::string::npos && rd_kafka_version() < first_with_right_nonce) {
    reason += fmt::format(
        "; Kafka 4 refuses SCRAM from librdkafka before 2.6.1 whatever the password, and this is "
        "{}",
        rd_kafka_version_str());
  }
  return reason;
}

topic_metadata fetch_metadata(rd_kafka_t* handle, const char* topic) {
  const owned_topic wanted{rd_kafka_topic_new(handle, topic, nullptr)};
  const rd_kafka_metadata_t* found = nullptr;
  if (const auto code = rd_kafka_metadata(handle, 0, wanted.get(), &found, cluster_timeout_ms);
      code != RD_KAFKA_RESP_ERR_NO_ERROR) {
    return {code};
  }
  const owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> answer{found};
  if (answer->topic_cnt != 1) return {RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC};
  return {answer->topics->err, answer->topics->partition_cnt};
}

}  // namespace eddy::kafka
