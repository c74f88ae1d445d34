#include "plugins/lib/kafka/request_reply.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/encoding/big_endian.hpp"
#include "plugins/lib/http_client/error_response.hpp"
#include "plugins/lib/http_client/status.hpp"

namespace eddy::kafka {
namespace {

/// The value is UTF-8.
constexpr std::string_view reply_topic_header = "kafka_replyTopic";
/// The value is four bytes, big-endian.
constexpr std::string_view reply_partition_header = "kafka_replyPartition";
/// eddy's own header, with the HTTP status in decimal. If a reply has it, the reply's other headers
/// are passed on to the caller.
constexpr std::string_view status_header = "eddy_status";

bool is_routing_header(std::string_view name) {
  return equal_ignoring_case(name, correlation_header) ||
         equal_ignoring_case(name, reply_topic_header) ||
         equal_ignoring_case(name, reply_partition_header);
}

bool is_end_to_end(std::string_view name) {
  return !is_routing_header(name) && !equal_ignoring_case(name, status_header) &&
         !is_hop_by_hop(name);
}

result<std::optional<std::int32_t>> reply_partition(const fetched_record& request) {
  const auto bytes = request.header(reply_partition_header);
  if (!bytes) return std::nullopt;
  if (bytes->size() != 4 || !std::in_range<std::int32_t>(from_big_endian32(*bytes))) {
    return fail(fault::invalid, "kafka_replyPartition is not a partition's number in four bytes");
  }
  return static_cast<std::int32_t>(from_big_endian32(*bytes));
}

/// Classifies a worker's status in the same way as an HTTP upstream's.
std::optional<error> failure_for(unsigned status, const header_block& headers) {
  if (status < 300) return std::nullopt;
  error failure{http::blames_message(status) ? fault::refused : fault::delivery,
                fmt::format("the worker answered {}", status)};
  http::set_retry_after(status, headers, std::chrono::minutes{5}, failure);
  return failure;
}

}  // namespace

void make_request(record& outgoing, const std::string& reply_topic) {
  // A mapping may have copied routing headers from a caller's body.
  std::erase_if(outgoing.headers, [](const auto& one) { return is_routing_header(one.first); });
  outgoing.headers.emplace_back(reply_topic_header, reply_topic);
  // Each attempt gets a new ID, so that a late reply to one attempt cannot answer the next.
  outgoing.headers.emplace_back(correlation_header, request_id::next().text());
}

std::string correlation_id_of(const record& request) {
  return std::ranges::find(request.headers, correlation_header, &header_list::value_type::first)
      ->second.value_or("");
}

bool asks_for_reply(const fetched_record& incoming) {
  return incoming.header(reply_topic_header).has_value();
}

result<record> make_reply(const fetched_record& request, const http_response& answer) {
  const auto topic = request.header(reply_topic_header).value_or("");
  if (!is_topic_name(topic)) return fail(fault::invalid, "kafka_replyTopic is not a topic's name");
  const auto partition = reply_partition(request);
  if (!partition) return fail(partition.error());

  record reply{.topic = std::string{topic},
               .partition = *partition,
               .body = answer.body ? answer.body : std::make_shared<const payload>()};
  for (const auto& [name, content] : answer.headers) {
    if (is_end_to_end(name)) reply.headers.emplace_back(name, content);
  }
  reply.headers.emplace_back(status_header, std::to_string(answer.status));
  if (const auto id = request.header(correlation_header)) {
    reply.headers.emplace_back(correlation_header, *id);
  }
  return reply;
}

outcome outcome_of(fetched_record reply, const message& request) {
  response answer{.status = 200};
  auto& body = *reply.body;
  if (const auto text = reply.header(status_header)) {
    const auto status = http::parse_status(*text);
    if (!status) {
      return outcome::failed({fault::delivery, "the reply's eddy_status is not from 200 to 999"});
    }
    answer.status = *status;
    for (const auto& [name, content] : reply.headers) {
      if (content && is_end_to_end(name)) answer.headers.add(name, *content);
    }
  } else {
    // The worker is not eddy. Its headers may be internal or echo the request, so they are dropped.
    answer.headers.add("Content-Type",
                       body.content_type.empty() ? "application/octet-stream" : body.content_type);
    if (!body.content_encoding.empty()) {
      answer.headers.add("Content-Encoding", body.content_encoding);
    }
  }
  body.memory = request.meta.policy().memory->bodies.take(body.bytes.size());
  auto& made = answer.messages.emplace_back(std::move(reply.body), request.meta);
  made.meta.adopt("http_status_code", answer.status, meta_source::builtin);
  return {failure_for(answer.status, answer.headers), std::move(answer)};
}

}  // namespace eddy::kafka
