#include "plugins/lib/http_server/stored_answer.hpp"

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"

namespace eddy::guards {
namespace {

// Fields of the record itself, which come before the response's own.
constexpr std::string_view status_field = "Status";
constexpr std::string_view type_field = "Body-Type";
constexpr std::string_view encoding_field = "Body-Encoding";
constexpr std::string_view end_of_head = "\r\n\r\n";

tl::unexpected<error> not_an_answer() {
  return fail(fault::unavailable, "the cache's item for an Idempotency-Key is not a response");
}

}  // namespace

std::string encode_answer(const http_response& response) {
  const payload none;
  const auto& body = response.body ? *response.body : none;
  header_block head;
  head.add(status_field, std::to_string(response.status));
  head.add(type_field, body.content_type);
  head.add(encoding_field, body.content_encoding);
  for (const auto& [name, text] : response.headers) {
    if (!equal_ignoring_case(name, "Set-Cookie")) head.add_trusted(name, text);
  }
  return concatenate({head.wire(), "\r\n", body.bytes});
}

result<http_response> decode_answer(std::string_view stored, memory_account account) {
  const auto head_size = stored.find(end_of_head);
  if (head_size == std::string_view::npos) return not_an_answer();
  auto head = stored.substr(0, head_size + 2);
  const auto next_field = [&] {
    auto line = take_front(head, head.find("\r\n"));
    take_front(head, 2);
    const auto name = take_front(line, line.find(':'));
    take_front(line, 2);
    return header{name, line};
  };
  const auto take = [&](std::string_view name) {
    const auto field = next_field();
    return field.name == name ? std::optional{field.value} : std::nullopt;
  };
  const auto status = number_from<unsigned>(take(status_field).value_or(""));
  const auto type = take(type_field);
  const auto encoding = take(encoding_field);
  if (!status || *status < 200 || *status > 999 || !type || !encoding) return not_an_answer();

  http_response response{.status = *status};
  while (!head.empty()) {
    const auto field = next_field();
    response.headers.add(field.name, field.value);
  }
  payload_builder body{account};
  body.describe(
      payload{.content_type = std::string{*type}, .content_encoding = std::string{*encoding}});
  const auto added = body.append(stored.substr(head_size + end_of_head.size()));
  if (!added) return fail(added.error());
  response.body = body.finish();
  return response;
}

}  // namespace eddy::guards
