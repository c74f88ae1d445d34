// The input is what an upstream answers, to a GET and to a HEAD.
#include "http.hpp"

void eddy::fuzz::try_input(std::string_view input) {
  using subject = net::http_parser::subject;
  const auto to_head = parse_http(subject::response_to_head, input);
  require(!to_head || to_head->body.empty(), "the answer to a HEAD has no body");

  const auto parsed = parse_http(subject::response, input);
  if (!parsed) return;
  const auto& head = parsed->head;
  require(head.status >= 100 && head.status <= 999, "a status has three digits");
  if (head.status == 101) return;
  for (const auto& field : head.headers) {
    require(!is_hop_by_hop(field.name), "the fields of one hop are dropped");
  }
  require(parsed->body.empty() ||
              parsed->body.size() == head.content_length.value_or(parsed->body.size()),
          "a body has its declared length");
}
