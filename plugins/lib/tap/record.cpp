#include "plugins/lib/tap/record.hpp"

#include <map>

#include "core/base/text.hpp"
#include "core/encoding/charset.hpp"
#include "core/http/grpc.hpp"
#include "core/http/multipart.hpp"
#include "plugins/lib/callers/recorded_request.hpp"
#include "plugins/lib/tap/recorded_body.hpp"

namespace eddy::tap {
namespace {

using callers::spelled_as_header;

/// Returns the caller's headers, with the pipeline's changes applied.
header_block request_headers(const message& one, const payload& body) {
  header_block headers;
  if (const auto& sent = one.meta.origin()->request) {
    for (const auto& field : sent->headers) {
      if (callers::header_stands(one.meta, field.name))
        headers.add_trusted(field.name, field.value);
    }
  }
  for (const auto& entry : one.meta.edited() ? one.meta.entries() : std::span<const meta_entry>{}) {
    if (entry.source == meta_source::pipeline && !entry.credential && !entry.content.is_null() &&
        spelled_as_header(entry.key)) {
      headers.set(entry.key, to_text(entry.content));
    }
  }
  if (one.rewritten || one.is_part) {
    headers.remove("Content-Encoding");
    if (!body.content_type.empty()) {
      headers.set("Content-Type", body.content_type);
    } else if (const auto sent_as = headers.find("Content-Type")) {
      headers.set("Content-Type", relabel_charset(*sent_as, body.bytes));
    }
  }
  return headers;
}

const char* protocol_of(const http_request& request) {
  if (request.http_2) return "HTTP/2";
  return request.http_1_0 ? "HTTP/1.0" : "HTTP/1.1";
}

/// Builds one record, and lists the paths that were redacted from it.
class record_builder {
 public:
  record_builder(const observation& seen, const record_settings& settings)
      : seen_{seen},
        max_body_{settings.max_body},
        head_redactor_{settings.redaction, &policy().credentials, policy().limits},
        body_redactor_{settings.redaction, settings.masks_bodies ? &policy().credentials : nullptr,
                       policy().limits} {}

  value build() {
    const auto& keys = seen_.request.meta;
    const auto microseconds = std::chrono::duration_cast<std::chrono::microseconds>(seen_.elapsed);
    const auto address = callers::recorded_address(keys);
    auto request = request_side();
    auto response = seen_.status != 0 ? response_side() : value{};
    if (const auto& sent = keys.origin()->request; sent && sent->abridged) {
      redacted_.insert({"request", "response.body"});
    }
    if (seen_.minimal) redacted_ = {"request", "response"};
    return value::object{{"client_ip", address.empty() ? value{} : value{address}},
                         {"duration_ms", static_cast<double>(microseconds.count()) / 1000},
                         {"error", seen_.failure ? value{seen_.failure->summary} : value{}},
                         {"id", keys.origin()->id.text()},
                         {"redacted", value::array(redacted_.begin(), redacted_.end())},
                         {"request", std::move(request)},
                         {"response", std::move(response)},
                         {"time", seen_.time},
                         {"version", record_version}};
  }

 private:
  const pipeline_policy& policy() const { return seen_.request.meta.policy(); }

  void add_redacted(std::string_view place, const redaction::hidden_paths& paths) {
    for (const auto& path : paths)
      redacted_.insert(concatenate({place, path.empty() ? "" : ".", path}));
  }

  value headers_of(std::string_view place, const header_block& headers, bool decoded) {
    std::map<std::string, std::string> joined;
    redaction::hidden_paths hidden;
    for (const auto& field : headers) {
      if (is_hop_by_hop(field.name)) continue;
      auto name = canonical_header_name(field.name);
      if (decoded && name == "Content-Encoding") continue;
      const auto changed = head_redactor_.header(field.name, field.value);
      if (changed) hidden.insert(name);
      if (changed && changed->empty()) continue;
      const auto content = changed ? std::string_view{*changed} : field.value;
      const auto [entry, fresh] = joined.try_emplace(std::move(name), content);
      if (!fresh) entry->second.append(", ").append(content);
    }
    add_redacted(place, hidden);
    value::object members;
    members.reserve(joined.size());
    for (const auto& [name, content] : joined) members.emplace_back(name, content);
    return members;
  }

  /// Sets `path`, `query` and `target`.
  void add_target(value& side) {
    auto target = callers::recorded_target(seen_.request);
    redaction::hidden_paths hidden{target.masked.begin(), target.masked.end()};
    side.set("target", head_redactor_.url(target.as_sent, &hidden).value_or(target.as_sent));
    side.set("path", head_redactor_.text(target.path).value_or(target.path));
    const auto query = head_redactor_.url(target.query).value_or(target.query);
    side.set("query", std::string_view{query}.substr(query.empty() ? 0 : 1));
    add_redacted("request.target", hidden);
  }

  value request_side() {
    const auto& one = seen_.request;
    const auto& sent = one.meta.origin()->request;
    const auto scheme = sent && sent->tls ? "https" : "http";
    value side{value::object{{"body", nullptr},
                             {"method", sent ? sent->method : ""},
                             {"protocol", sent ? value{protocol_of(*sent)} : value{}},
                             {"scheme", sent ? value{scheme} : value{}}}};
    add_target(side);
    bool decoded = false;
    if (has_unhandled_error(one)) {
      // Leave the body out, because the processor that failed may have been meant to redact it.
      redacted_.insert("request.body");
    } else {
      decoded = add_body(side, "request.body", seen_.request_body, multipart::part_name(one));
    }
    side.set("headers", headers_of("request.headers",
                                   request_headers(one, *seen_.request_body.seen), decoded));
    return side;
  }

  value response_side() {
    value side{value::object{{"status", seen_.status}}};
    const bool decoded = add_body(side, "response.body", seen_.response_body, seen_.response_part);
    side.set("headers", headers_of("response.headers", seen_.response_headers, decoded));
    const auto& body = seen_.response_body.seen;
    const auto* trailers = body ? body->trailers.get() : nullptr;
    if (trailers != nullptr && !trailers->wire().empty()) {
      side.set("trailers", headers_of("response.trailers", *trailers, false));
    }
    if (const auto status = grpc_status(trailers)) {
      side.set("grpc_status", static_cast<unsigned>(*status));
    }
    return side;
  }

  std::optional<grpc::code> grpc_status(const header_block* trailers) const {
    const auto& sent = seen_.request.meta.origin()->request;
    if (!sent || !sent->grpc) return std::nullopt;
    if (seen_.status != 200) return grpc::code_for(seen_.status);
    const auto status = grpc::status_in(seen_.response_headers, trailers);
    return status || seen_.failure ? status : grpc::code::unknown;
  }

  /// Returns whether a Content-Encoding was undone.
  bool add_body(value& side, std::string_view place, const capture& body,
                std::optional<std::string_view> part_name) {
    const recorded_body recorded{body, part_name, max_body_, body_redactor_};
    recorded.add_to(side);
    add_redacted(place, recorded.hidden);
    return !recorded.undone_encoding.empty();
  }

  const observation& seen_;
  std::optional<std::size_t> max_body_;
  redaction::redactor head_redactor_;
  redaction::redactor body_redactor_;
  std::set<std::string> redacted_;
};

}  // namespace

bool observation::heavy() const {
  const auto is_heavy = [](const capture& body) {
    return body.seen && (body.seen->bytes.size() > small_body_bytes || body.compressed());
  };
  return is_heavy(request_body) || is_heavy(response_body);
}

void observation::reduce_to_minimal() {
  const auto origin = std::make_shared<exchange>();
  origin->id = request.meta.origin()->id;
  origin->policy = &request.meta.policy();
  request = message{"", metadata{origin}};
  request_body.seen = response_body.seen = request.body();
  response_headers = {};
  minimal = true;
  failure =
      error{fault::refused, "the exchange was cut off, and the archive refused its full record"};
}

value document_of(const observation& seen, const record_settings& settings) {
  return record_builder{seen, settings}.build();
}

message record_of(const observation& seen, const record_settings& settings,
                  const std::shared_ptr<const exchange>& origin) {
  // What the caller sent goes only in the record's body, so that one redaction covers it all.
  const auto& keys = seen.request.meta;
  std::vector<meta_entry> own;
  for (const auto& entry : keys.edited() ? keys.entries() : std::span<const meta_entry>{}) {
    if (entry.source == meta_source::pipeline && !entry.credential &&
        !spelled_as_header(entry.key)) {
      own.push_back(entry);
    }
  }
  message record{std::shared_ptr<const payload>{}, metadata{origin, std::move(own), false}};
  record.set_json(document_of(seen, settings));
  return record;
}

}  // namespace eddy::tap
