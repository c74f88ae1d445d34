#include "plugins/tap/record.hpp"

#include <map>

#include "core/base64.hpp"
#include "core/text.hpp"
#include "plugins/callers/recorded_request.hpp"
#include "plugins/tap/decoding.hpp"

namespace eddy::tap {
namespace {

using callers::spelled_as_header;

bool is_compressed(const payload& body) {
  return !body.content_encoding.empty() && !body.bytes.empty() &&
         !equal_ignoring_case(body.content_encoding, "identity");
}

/// How much of `text` stays within `room` bytes once JSON has escaped it.
std::size_t fitting_length(std::string_view text, std::size_t room) {
  constexpr std::size_t longest_escape = 6;
  if (text.size() * longest_escape <= room) return text.size();
  std::size_t used = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<unsigned char>(text[i]);
    const bool short_escape = c == '"' || c == '\\' || c == '\n' || c == '\r' || c == '\t';
    // U+2028 and U+2029, which start with this byte, are escaped too.
    used += short_escape ? 2 : c < 0x20 ? longest_escape : c == 0xe2 ? 4 : 1;
    if (used > room) return i;
  }
  return text.size();
}

/// The text that `bytes` is, apart from a character that a cut has halved.
std::optional<std::string_view> as_text(std::string_view bytes, bool cut) {
  constexpr std::size_t longest_stump = 3;
  for (std::size_t stump = 0; stump <= (cut ? std::min(longest_stump, bytes.size()) : 0); ++stump) {
    if (const auto text = bytes.substr(0, bytes.size() - stump); is_utf8(text)) return text;
  }
  return std::nullopt;
}

void add_body(value& side, const capture& body, std::optional<std::size_t> max_body,
              const limits& bounds) {
  const auto keep = max_body.value_or(default_max_body);
  std::string_view bytes = body.seen->bytes;
  auto size = body.size;
  bool whole = body.size_known && size == bytes.size();
  std::optional<decoded_start> decoded;
  if (is_compressed(*body.seen)) {
    decoded = decode_start(body.seen->content_encoding, bytes, keep, bounds.max_body_bytes);
    // What cannot be decoded cannot be redacted either, so it stays out.
    if (!decoded) decoded.emplace();
    bytes = decoded->bytes;
    whole &= decoded->complete;
    size = decoded->size;
    side.set("body_wire_size", body.size);
  }
  bytes = bytes.substr(0, keep);
  auto text = as_text(bytes, !whole || bytes.size() < size);
  if (text && !max_body) text = as_text(text->substr(0, fitting_length(*text, keep / 2 * 3)), true);
  side.set("body", text ? value{*text} : value{base64_encode(bytes)});
  if (!text) side.set("body_encoding", "base64");
  side.set("body_size", size);
  if (!whole || text.value_or(bytes).size() < size) side.set("body_truncated", true);
}

value headers_of(const header_block& headers, const credential_names& credentials) {
  std::map<std::string, std::string> joined;
  for (const auto& field : headers) {
    if (is_hop_by_hop(field.name) || !callers::may_record(field, credentials)) continue;
    const auto [place, fresh] = joined.try_emplace(canonical_header_name(field.name), field.value);
    if (!fresh) place->second.append(", ").append(field.value);
  }
  value::object members;
  members.reserve(joined.size());
  for (const auto& [name, content] : joined) members.emplace_back(name, content);
  return members;
}

value request_side(const observation& seen, std::optional<std::size_t> max_body) {
  const auto& one = seen.request;
  const auto& rules = one.meta.rules();
  auto request = callers::recorded_request(one, false).value_or(http_request{});
  for (const auto& entry : one.meta.edited() ? one.meta.entries() : std::span<const meta_entry>{}) {
    if (entry.source == meta_source::pipeline && !entry.credential && !entry.content.is_null() &&
        spelled_as_header(entry.key)) {
      request.headers.set(entry.key, to_text(entry.content));
    }
  }
  if (const auto& body = *seen.request_body.seen; one.rewritten) {
    request.headers.remove("Content-Encoding");
    if (!body.content_type.empty()) request.headers.set("Content-Type", body.content_type);
  }
  const auto mark = request.target.find('?');
  value side{value::object{
      {"method", request.method},
      {"path", request.path},
      {"query", mark == std::string::npos ? std::string{} : request.target.substr(mark + 1)},
      {"headers", headers_of(request.headers, rules.credentials)},
      {"body", nullptr}}};
  // A processor that failed may be the one that was to redact it.
  if (!is_blocked(one)) add_body(side, seen.request_body, max_body, rules.limits);
  return side;
}

}  // namespace

bool observation::heavy() const {
  const auto is_heavy = [](const capture& body) {
    return body.seen && (body.seen->bytes.size() > small_body_bytes || is_compressed(*body.seen));
  };
  return is_heavy(request_body) || is_heavy(response_body);
}

void observation::keep_outline() {
  const auto origin = std::make_shared<exchange>();
  origin->id = request.meta.origin()->id;
  origin->rules = &request.meta.rules();
  request = message{"", metadata{origin}};
  request_body.seen = response_body.seen = request.body();
  response_headers = {};
  failure =
      error{fault::refused, "the exchange was cut off, and the archive refused its full record"};
}

message record_of(const observation& seen, std::optional<std::size_t> max_body,
                  const std::shared_ptr<const exchange>& origin) {
  const auto& keys = seen.request.meta;
  value response;
  if (seen.status != 0) {
    response =
        value::object{{"status", seen.status},
                      {"headers", headers_of(seen.response_headers, keys.rules().credentials)}};
    add_body(response, seen.response_body, max_body, keys.rules().limits);
  }
  const auto microseconds = std::chrono::duration_cast<std::chrono::microseconds>(seen.elapsed);

  // What the caller sent is in the record, where one redaction covers it.
  std::vector<meta_entry> own;
  for (const auto& entry : keys.edited() ? keys.entries() : std::span<const meta_entry>{}) {
    if (entry.source == meta_source::pipeline && !entry.credential &&
        !spelled_as_header(entry.key)) {
      own.push_back(entry);
    }
  }
  message record{std::shared_ptr<const payload>{}, metadata{origin, std::move(own), false}};
  record.set_json(value::object{{"id", keys.origin()->id.text()},
                                {"time", seen.time},
                                {"duration_ms", static_cast<double>(microseconds.count()) / 1000},
                                {"request", request_side(seen, max_body)},
                                {"response", std::move(response)},
                                {"error", seen.failure ? value{seen.failure->summary} : value{}}});
  return record;
}

}  // namespace eddy::tap
