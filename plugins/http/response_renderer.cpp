#include "plugins/http/response_renderer.hpp"

#include <charconv>

#include "core/log.hpp"
#include "core/multipart.hpp"
#include "core/text.hpp"

namespace eddy::http {
namespace {

std::optional<unsigned> parse_status(std::string_view text) {
  unsigned status = 0;
  const bool number = std::from_chars(text.begin(), text.end(), status).ptr == text.end();
  if (!number || status < 200 || status > 999) return std::nullopt;
  return status;
}

void add_metadata(const key_filter& filter, const metadata& keys, const header_block& relayed,
                  header_block& headers) {
  for (const auto& entry : keys.entries()) {
    if (!filter.sends(entry)) continue;
    const bool own = entry.source == meta_source::pipeline;
    // What the upstream sent is already here, with its repeats.
    if (!own && relayed.find(entry.key)) continue;
    const bool callers_secret = entry.credential && entry.source != meta_source::upstream;
    if (callers_secret && filter.test(entry.key) != key_filter::match::named) continue;
    headers.set(canonical_header_name(entry.key), to_text(entry.content));
  }
}

}  // namespace

void response_renderer::describe(config::spec<response_renderer>& spec) {
  using self = response_renderer;
  spec.field("status", &self::status, "Unset, it is the upstream's status, or else 200.");
  spec.field("headers", &self::headers,
             "They replace an upstream's. Content-Type defaults to that of the body.");
  spec.field("metadata_headers", &self::metadata_headers, "Metadata to send as headers.");
  spec.require("status", "expected a status from 200 to 999", [](const self& r) {
    return !r.status || parse_status(r.status->constant().value_or("200"));
  });
  spec.check("headers", [](const self& r) { return check_header_names(r.headers); });
}

bool response_renderer::reads_body() const {
  return (status && status->reads_body()) || support::reads_body(headers);
}

result<http_response> response_renderer::render(response answer) const {
  const auto& messages = answer.messages;
  const auto& first = messages.front();
  http_response out{answer.relayed() ? answer.status : 200, std::move(answer.headers), first.body(),
                    answer.omitted_length};
  if (out.status == 101) return out;
  if (status) {
    const auto text = status->evaluate(messages, 0);
    if (!text) return fail(fault::processing, "sync_response.status: " + text.error().summary);
    const auto number = parse_status(*text);
    if (!number) return fail(fault::processing, "sync_response.status is not from 200 to 999");
    out.status = *number;
  }

  const auto relayed = metadata_headers.empty() ? header_block{} : out.headers;
  if (!answer.relayed()) {
    const auto& type = out.body->content_type;
    out.headers.add("Content-Type",
                    type.empty() ? "application/octet-stream" : std::string_view{type});
    if (const auto& coding = out.body->content_encoding; !coding.empty()) {
      out.headers.add("Content-Encoding", coding);
    }
  }
  set_headers(headers, messages, out.headers);
  if (!metadata_headers.empty()) add_metadata(metadata_headers, first.meta, relayed, out.headers);

  if (messages.size() > 1) {
    auto joined = multipart::join(messages);
    if (!joined) return fail(fault::processing, joined.error().summary);
    out.body = std::move(*joined);
    out.headers.remove("Content-Encoding");
    out.headers.set("Content-Type", out.body->content_type);
  }
  return out;
}

void set_headers(const support::interpolated_map& headers, const batch& messages,
                 header_block& out) {
  for (const auto& [name, pattern] : headers) {
    if (const auto text = pattern.evaluate(messages, 0)) {
      if (!is_hop_by_hop(name)) out.set(canonical_header_name(name), *text);
    } else {
      log::write(log::level::warn, "a response header was left out",
                 {{"header", name},
                  {"error", text.error().summary},
                  {"request_id", messages.front().meta.origin()->id.text()}});
    }
  }
}

std::optional<std::string> check_header_names(const support::interpolated_map& headers) {
  for (const auto& [name, pattern] : headers) {
    if (!is_token(name))
      return "\"" + name + "\" is not a header's name; use letters, digits and -";
    if (is_hop_by_hop(name) && !equal_ignoring_case(name, "Proxy-Authorization") &&
        !equal_ignoring_case(name, "Connection")) {
      return name + " describes the connection, which eddy manages; remove it";
    }
  }
  return std::nullopt;
}

}  // namespace eddy::http
