#include "plugins/lib/responses/renderer.hpp"

#include "core/http/multipart.hpp"
#include "plugins/lib/fields/headers.hpp"
#include "plugins/lib/http_client/status.hpp"

namespace eddy::responses {
namespace {

void add_metadata(const http::key_filter& filter, const metadata& keys, const header_block& proxied,
                  header_block& headers) {
  for (const auto& entry : keys.entries()) {
    if (!filter.sends(entry)) continue;
    const bool own = entry.source == meta_source::pipeline;
    // The upstream's own headers are already in the response, with their repeated values.
    if (!own && proxied.find(entry.key)) continue;
    const bool callers_secret = entry.credential && entry.source != meta_source::upstream;
    if (callers_secret && filter.test(entry.key) != http::key_filter::match::named) continue;
    http::set_header(entry, headers);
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
    return !r.status || http::parse_status(r.status->constant().value_or("200"));
  });
  spec.check("headers", [](const self& r) { return fields::check_header_names(r.headers); });
}

bool response_renderer::reads_body() const {
  return (status && status->reads_body()) || fields::reads_body(headers);
}

result<http_response> response_renderer::render(response answer) const {
  const auto& messages = answer.messages;
  const auto& first = messages.front();
  http_response out{answer.proxied() ? answer.status : 200, std::move(answer.headers), first.body(),
                    answer.omitted_length};
  if (out.status == 101) return out;
  if (status) {
    const auto text = status->evaluate(messages, 0);
    if (!text) return fail(fault::processing, "sync_response.status: " + text.error().summary);
    const auto number = http::parse_status(*text);
    if (!number) return fail(fault::processing, "sync_response.status is not from 200 to 999");
    out.status = *number;
  }

  const auto proxied = metadata_headers.empty() ? header_block{} : out.headers;
  if (!answer.proxied()) {
    const auto& type = out.body->content_type;
    out.headers.add("Content-Type",
                    type.empty() ? "application/octet-stream" : std::string_view{type});
    if (const auto& coding = out.body->content_encoding; !coding.empty()) {
      out.headers.add("Content-Encoding", coding);
    }
  }
  fields::set_headers(headers, messages, out.headers);
  if (!metadata_headers.empty()) add_metadata(metadata_headers, first.meta, proxied, out.headers);
  if (first.rewritten) fields::correct_charset(out.headers, *out.body);

  if (messages.size() > 1) {
    auto joined = multipart::join(messages);
    if (!joined) return fail(fault::processing, joined.error().summary);
    out.body = std::move(*joined);
    out.headers.remove("Content-Encoding");
    out.headers.set("Content-Type", out.body->content_type);
  }
  return out;
}

}  // namespace eddy::responses
