#include "core/message.hpp"

#include <algorithm>

#include "core/gzip.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace eddy {
namespace {

constexpr const char* json_type = "application/json";

bool is_encoded(const payload& body) {
  return !body.content_encoding.empty() && !body.bytes.empty() &&
         !equal_ignoring_case(body.content_encoding, "identity");
}

result<std::shared_ptr<const payload>> decode(const payload& body, const policy& rules) {
  const auto coding = ascii_lower(body.content_encoding);
  if (coding != "gzip" && coding != "x-gzip" && coding != "deflate") {
    return fail(fault::invalid, "the body's Content-Encoding is neither gzip nor deflate");
  }
  payload_builder decoded{rules};
  if (auto inflated = gunzip(body.bytes, decoded); !inflated) return fail(inflated.error());
  return decoded.finish();
}

}  // namespace

message::message(std::string bytes, metadata keys)
    : meta{std::move(keys)}, body_{make_payload(meta.rules(), std::move(bytes))} {}

message::message(std::shared_ptr<const payload> body, metadata keys)
    : meta{std::move(keys)}, body_{std::move(body)} {}

const std::shared_ptr<const payload>& message::body() const {
  if (!body_) body_ = make_payload(meta.rules(), json::write(*json_), json_type);
  return body_;
}

tl::unexpected<error> message::unreadable(error cause) const {
  cause.unread = cause.kind != fault::invalid;
  if (from_service && cause.blames_caller()) cause.kind = fault::refused;
  return fail(std::move(cause));
}

result<std::string_view> message::content() const {
  if (streams()) return fail(fault::processing, "the body is being streamed and cannot be read");
  if (!is_encoded(*body())) return body_->bytes;
  if (!decoded_) {
    auto decoded = decode(*body_, meta.rules());
    if (!decoded) return unreadable(std::move(decoded.error()));
    decoded_ = std::move(*decoded);
  }
  return decoded_->bytes;
}

result<const value*> message::json() const {
  if (!json_) {
    const auto text = content();
    if (!text) return fail(text.error());
    value_meter meter{meta};
    auto document =
        meter.watch([&] { return json::parse(*text, meta.rules().limits.max_json_depth); });
    if (!document) return unreadable(std::move(document.error()));
    json_ = std::move(*document);
    account_for(meter.remainder());
  }
  return &*json_;
}

void message::set_bytes(std::string bytes) {
  if (body_ && !streams() && !is_encoded(*body_) && body_->bytes == bytes) return;
  set_body(make_payload(meta.rules(), std::move(bytes)));
  rewritten = true;
}

void message::set_body(std::shared_ptr<const payload> body) {
  body_ = std::move(body);
  decoded_.reset();
  json_.reset();
  json_memory_.reset();
}

void message::account_for(std::shared_ptr<const tally::share> memory) const {
  if (memory && (!json_memory_ || memory->amount() > json_memory_->amount())) {
    json_memory_ = std::move(memory);
  }
}

void message::set_json(value document) {
  json_ = std::move(document);
  rewritten = true;
  body_.reset();
  decoded_.reset();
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
