#include "app/archive/exports.hpp"
#include "app/archive/terminal.hpp"
#include "core/base/text.hpp"
#include "core/http/http_request.hpp"
#include "core/value/json.hpp"
#include "net/http/url.hpp"
#include "net/http1/http_parser.hpp"

namespace eddy::app {
namespace {

value name_and_value(std::string_view name, std::string_view content) {
  return value::object{{"name", name}, {"value", content}};
}

value body_size_of(const archive::side& fields) {
  for (const auto* key : {"body_wire_size", "body_size"}) {
    if (fields[key].is_number()) return fields[key];
  }
  return -1;
}

/// The members that a request and a response both have.
value common_members(const archive::side& fields, const archive::record& one) {
  value::array headers;
  for (const auto& field : fields["headers"].members()) {
    headers.push_back(name_and_value(field.key(), to_text(field.content)));
  }
  const auto protocol = one.request()["protocol"].text();
  return value::object{{"bodySize", body_size_of(fields)},
                       {"cookies", value::array{}},
                       {"headers", std::move(headers)},
                       {"headersSize", -1},
                       {"httpVersion", protocol.empty() ? "HTTP/1.1" : protocol}};
}

value content_of(const archive::side& fields, std::string_view encoding_key) {
  const auto& body = fields["body"];
  value content{value::object{{"mimeType", fields.header("Content-Type")},
                              {"text", body.is_null() ? "" : to_text(body)}}};
  if (fields.body_is_base64()) content.set(encoding_key, "base64");
  if (!body.is_null() && !fields.body_is_whole()) content.set("comment", "not the whole body");
  return content;
}

value request_of(const archive::record& one) {
  const auto sent = one.request();
  auto request = common_members(sent, one);
  request.set("method", one.method());
  request.set("url", url_of(one));
  value::array query;
  for (const auto& [name, content] : http_request{.target = one.target()}.query_params()) {
    query.push_back(name_and_value(name, content));
  }
  request.set("queryString", std::move(query));
  // HAR has no encoding for a request's body, and keys of one's own start with an underscore.
  if (!sent["body"].is_null() && sent["body"] != "")
    request.set("postData", content_of(sent, "_encoding"));
  return request;
}

value response_of(const archive::record& one) {
  const auto received = one.response();
  auto response = common_members(received, one);
  auto content = content_of(received, "encoding");
  content.set("size", received["body_size"].is_number() ? received["body_size"] : value{0});
  response.set("content", std::move(content));
  response.set("redirectURL", received.header("Location"));
  response.set("status", one.status());
  response.set("statusText",
               one.status() != 0 ? net::reason_phrase(one.status()) : one["error"].text());
  if (one["error"].is_string()) response.set("_error", one["error"]);
  return response;
}

}  // namespace

bool has_host(const archive::record& one) {
  const auto host = one.request().header("Host");
  return !host.empty() && net::is_host(host);
}

std::string url_of(const archive::record& one) {
  const auto target = one.target();
  return concatenate({one.request()["scheme"] == "https" ? "https://" : "http://",
                      has_host(one) ? one.request().header("Host") : "localhost",
                      target.starts_with('/') ? "" : "/", target});
}

std::string har_start() {
  return R"({"log":{"version":"1.2","creator":{"name":"eddy","version":")" EDDY_VERSION
         R"("},"entries":[)";
}

std::string har_entry(const archive::record& one) {
  const auto total = one.duration_ms();
  return '\n' + harmless(json::write(value::object{
                    {"_id", one.id()},
                    {"_resourceType", "fetch"},
                    {"cache", value::object{}},
                    {"request", request_of(one)},
                    {"response", response_of(one)},
                    {"startedDateTime", one["time"]},
                    {"time", total},
                    {"timings", value::object{{"receive", 0}, {"send", 0}, {"wait", total}}}}));
}

}  // namespace eddy::app
