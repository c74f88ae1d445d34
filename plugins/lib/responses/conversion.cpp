#include "plugins/lib/responses/conversion.hpp"

#include "core/base/text.hpp"
#include "core/encoding/charset.hpp"
#include "core/value/json.hpp"
#include "formats/xml.hpp"

namespace eddy::responses {
namespace {

std::string essence_of(std::string_view type) {
  return ascii_lower(trim(type.substr(0, type.find(';'))));
}

bool is_xml_document(std::string_view text) {
  const auto first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && text[first] == '<' && xml::is_document(text);
}

result<value> data_of_one(const message& one) {
  const auto text = one.text();
  if (!text) return fail(text.error());
  const auto parsed = one.json();
  if (!parsed && parsed.error().unread) return fail(parsed.error());
  return parsed ? **parsed : value{*text};
}

/// Returns the content type under which a body can be sent unconverted, or nothing if the body must
/// be converted.
std::optional<std::string> passthrough_type(const message& one, std::string_view text,
                                            body_format wanted) {
  const auto own = one.content_type();
  if (wanted == body_format::text) return text_type(own);
  if (text.empty()) return default_content_type(wanted);
  const bool fits = wanted == body_format::xml ? is_xml_document(text) : one.json().has_value();
  if (!fits) return std::nullopt;
  // A list of types is not kept, because browsers use its last item.
  const bool more_exact = own.find(',') == std::string_view::npos &&
                          essence_of(own).ends_with(wanted == body_format::xml ? "xml" : "+json");
  return more_exact ? std::string{own} : default_content_type(wanted);
}

/// Returns the message's body labelled as `type`. If the type is unchanged, so are the bytes,
/// because the type names their charset. JSON is always sent as UTF-8.
result<std::shared_ptr<const payload>> with_content_type(const message& one,
                                                         const std::string& type,
                                                         body_format wanted) {
  const auto& body = one.body();
  const bool same_type = body->content_type == type;
  const bool unchanged = same_type && wanted != body_format::json;
  const auto bytes = unchanged ? one.decoded_bytes() : one.text();
  if (!bytes) return fail(bytes.error());
  if (same_type && body->content_encoding.empty() && *bytes == body->bytes) return body;
  return make_payload(one.meta, std::string{*bytes},
                      unchanged ? type : relabel_charset(type, *bytes));
}

result<std::string> lines_of(const batch& messages) {
  std::string lines;
  for (const auto& one : messages) {
    const auto text = one.text();
    if (!text) return fail(text.error());
    if (&one != &messages.front() && !lines.ends_with('\n')) lines += '\n';
    lines += *text;
  }
  return lines;
}

}  // namespace

std::string default_content_type(body_format wanted) {
  if (wanted == body_format::text) return "text/plain; charset=utf-8";
  return wanted == body_format::xml ? "application/xml" : "application/json";
}

std::string text_type(std::string_view source_type) {
  const auto essence = essence_of(source_type);
  const bool inert = essence == "text/csv" || essence == "text/tab-separated-values" ||
                     essence == "text/markdown" || essence == "text/calendar" ||
                     (essence == "text/plain" && source_type.size() > essence.size());
  const bool single = source_type.find(',') == std::string_view::npos;
  return inert && single ? std::string{source_type} : default_content_type(body_format::text);
}

result<value> data_of(const batch& messages) {
  if (messages.size() == 1) return data_of_one(messages.front());
  value::array items;
  for (const auto& one : messages) {
    auto data = data_of_one(one);
    if (!data) return data;
    items.push_back(std::move(*data));
  }
  return value{std::move(items)};
}

result<std::shared_ptr<const payload>> convert(const batch& messages, body_format wanted) {
  const auto& first = messages.front();
  const auto& policy = first.meta.policy();
  if (messages.size() == 1) {
    const auto text = first.text_or_binary();
    if (!text) return fail(text.error());
    if (const auto type = passthrough_type(first, *text, wanted))
      return with_content_type(first, *type, wanted);
  } else if (wanted == body_format::text) {
    auto lines = lines_of(messages);
    if (!lines) return fail(std::move(lines.error()));
    return make_payload(policy, std::move(*lines), default_content_type(wanted));
  }
  const auto data = data_of(messages);
  if (!data) return fail(data.error());
  return convert(*data, wanted, policy);
}

std::shared_ptr<const payload> convert(const value& data, body_format wanted,
                                       const pipeline_policy& policy) {
  auto text = wanted == body_format::xml ? xml::write(data, "response") : json::write(data);
  return make_payload(policy, std::move(text), default_content_type(wanted));
}

}  // namespace eddy::responses
