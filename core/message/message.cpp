#include "core/message/message.hpp"

#include <algorithm>

#include "core/encoding/charset.hpp"
#include "core/encoding/content_coding.hpp"
#include "core/encoding/utf8.hpp"
#include "core/value/json.hpp"

namespace eddy {
namespace {

constexpr const char* json_type = "application/json";

bool is_encoded(const payload& body) {
  return !body.bytes.empty() && !content_coding::is_identity(body.content_encoding);
}

bool is_in_unknown_coding(const payload& body) {
  return is_encoded(body) && !content_coding::is_known(body.content_encoding);
}

result<std::shared_ptr<const payload>> decode(const payload& body, const metadata& keys) {
  const auto& policy = keys.policy();
  payload_builder decoded{keys};
  auto done =
      content_coding::decode(body.content_encoding, body.bytes, policy.limits.max_body_bytes,
                             {[&](std::size_t size) { return decoded.reserve(size); },
                              [&](std::string_view piece) { return decoded.append(piece); }});
  if (done) return decoded.finish();
  if (done.error().kind == fault::invalid && !is_in_unknown_coding(body)) {
    done.error().summary.insert(0, "the body does not match its Content-Encoding: ");
  }
  return fail(std::move(done.error()));
}

}  // namespace

message::message(std::string bytes, metadata keys)
    : meta{std::move(keys)}, body_{make_payload(meta, std::move(bytes))} {}

message::message(std::shared_ptr<const payload> body, metadata keys)
    : meta{std::move(keys)}, body_{std::move(body)} {}

const std::shared_ptr<const payload>& message::body() const {
  if (!body_) body_ = make_payload(meta, json::write(*json_), json_type);
  return body_;
}

tl::unexpected<error> message::unreadable(eddy::error cause) const {
  cause.unread = cause.kind != fault::invalid;
  if (from_service && cause.blames_caller()) cause.kind = fault::refused;
  return fail(std::move(cause));
}

tl::unexpected<error> message::malformed(eddy::error cause) const {
  if (cause.kind == fault::invalid && is_in_unknown_coding(*body_)) {
    cause.summary += "; the body has a Content-Encoding that eddy cannot undo";
  }
  return unreadable(std::move(cause));
}

result<std::string_view> message::decoded_bytes() const {
  if (streams()) return fail(fault::processing, "the body is being streamed and cannot be read");
  if (!is_encoded(*body())) return body_->bytes;
  if (!converted_ || !converted_->decoded) {
    auto decoded = decode(*body_, meta);
    if (!decoded) return unreadable(std::move(decoded.error()));
    converted_ = std::make_shared<conversions>(conversions{.decoded = std::move(*decoded)});
  }
  return converted_->decoded->bytes;
}

result<std::string_view> message::content() const {
  if (!streams() && is_in_unknown_coding(*body())) return body_->bytes;
  return decoded_bytes();
}

result<std::string_view> message::text_or_binary() const {
  if (!converted_ || !converted_->transcoded) {
    auto bytes = content();
    if (!bytes) return bytes;
    auto converted = transcode(*bytes, body_->content_type);
    if (!converted) return malformed(std::move(converted.error()));
    if (!*converted) return utf8::without_bom(*bytes);
    converted_ = std::make_shared<conversions>(conversions{
        converted_ ? converted_->decoded : nullptr, make_payload(meta, std::move(**converted))});
  }
  return converted_->transcoded->bytes;
}

result<std::string_view> message::text() const {
  auto unchecked = text_or_binary();
  if (!unchecked) return unchecked;
  if (auto valid = check_utf8(*unchecked); !valid) return malformed(std::move(valid.error()));
  return unchecked;
}

result<const value*> message::json() const {
  if (!json_) {
    // The parser checks that it is UTF-8.
    const auto source = text_or_binary();
    if (!source) return fail(source.error());
    value_meter meter{meta};
    auto document = meter.watch([&] {
      return json::parse(*source, meta.policy().limits.max_json_depth, {.defer_arrays = true});
    });
    if (!document) return malformed(std::move(document.error()));
    json_ = std::move(*document);
    account_for(meter.remainder());
  }
  return &*json_;
}

void message::set_bytes(std::string bytes) {
  const bool as_sent = body_ && !streams() && (!is_encoded(*body_) || is_in_unknown_coding(*body_));
  if (as_sent && body_->bytes == bytes) return;
  // Bytes that have only lost their Content-Encoding are still in their charset.
  const bool same_type = converted_ && converted_->decoded && converted_->decoded->bytes == bytes;
  set_body(make_payload(meta, std::move(bytes), same_type ? body_->content_type : ""));
  rewritten = true;
}

void message::set_body(std::shared_ptr<const payload> body) {
  body_ = std::move(body);
  converted_.reset();
  json_.reset();
  json_memory_.reset();
}

void message::account_for(std::shared_ptr<const fair_budget::reservation> memory) const {
  if (memory && (!json_memory_ || memory->amount() > json_memory_->amount())) {
    json_memory_ = std::move(memory);
  }
}

void message::set_json(value document) {
  json_ = std::move(document);
  rewritten = true;
  body_.reset();
  converted_.reset();
}

std::string_view message::content_type() const {
  if (!body_) return json_type;
  return body_->content_type;
}

bool message::heavy() const {
  if (!body_) return json_->weight() > small_body_bytes;
  return body_->bytes.size() > small_body_bytes || is_encoded(*body_);
}

bool heavy(const batch& messages) {
  constexpr std::size_t few = 256;
  return messages.size() > few || std::ranges::any_of(messages, &message::heavy);
}

}  // namespace eddy
