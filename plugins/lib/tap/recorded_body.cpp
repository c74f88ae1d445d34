#include "plugins/lib/tap/recorded_body.hpp"

#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "plugins/lib/tap/decoding.hpp"

namespace eddy::tap {
namespace {

/// Returns how many bytes of `text` fit in `max_bytes` after JSON escaping.
std::size_t fitting_length(std::string_view text, std::size_t max_bytes) {
  constexpr std::size_t longest_escape = 6;
  if (text.size() * longest_escape <= max_bytes) return text.size();
  std::size_t used = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<unsigned char>(text[i]);
    const bool short_escape = c == '"' || c == '\\' || c == '\n' || c == '\r' || c == '\t';
    // U+2028 and U+2029, which start with this byte, are escaped too.
    used += short_escape ? 2 : c < 0x20 ? longest_escape : c == 0xe2 ? 4 : 1;
    if (used > max_bytes) return i;
  }
  return text.size();
}

/// Returns `bytes` if it is UTF-8. If it was `cut`, a partial character at the end is dropped.
std::optional<std::string_view> as_text(std::string_view bytes, bool cut) {
  constexpr std::size_t max_partial_bytes = 3;
  for (std::size_t partial = 0; partial <= (cut ? std::min(max_partial_bytes, bytes.size()) : 0);
       ++partial) {
    if (const auto text = bytes.substr(0, bytes.size() - partial); is_utf8(text)) return text;
  }
  return std::nullopt;
}

}  // namespace

recorded_body::recorded_body(const capture& body, std::optional<std::string_view> part_name,
                             std::optional<std::size_t> max_body,
                             const redaction::redactor& redactor)
    : content_{""},
      size_{body.size},
      truncated_{!body.size_known || body.size != body.seen->bytes.size()} {
  const auto leave_out = [this] {
    hidden = {""};
    truncated_ = true;
  };
  std::string_view bytes = body.seen->bytes;
  std::optional<decoded_prefix> decoded;
  if (body.compressed()) {
    decoded = decode_prefix(body.seen->content_encoding, bytes, bytes_to_read(max_body),
                            redactor.bounds().max_body_bytes);
    wire_size_ = body.size;
    size_ = decoded ? decoded->size : 0;
    if (!decoded || (decoded->bytes.empty() && !decoded->complete)) {
      leave_out();
      return;
    }
    bytes = decoded->bytes;
    truncated_ |= !decoded->complete;
    undone_encoding = body.seen->content_encoding;
  }
  bytes = bytes.substr(0, bytes_to_read(max_body));
  truncated_ |= bytes.size() < size_;

  const auto& type = body.seen->content_type;
  const auto changed = part_name ? redactor.part(*part_name, bytes, type, &hidden)
                                 : redactor.body(bytes, type, &hidden);
  if (changed) {
    cut(*changed ? **changed : bytes, max_body);
  } else {
    leave_out();
  }
}

void recorded_body::cut(std::string_view bytes, std::optional<std::size_t> max_body) {
  const auto keep = max_body.value_or(default_max_body);
  const auto kept = bytes.substr(0, keep);
  auto text = as_text(kept, truncated_ || kept.size() < bytes.size());
  if (text && !max_body) {
    const auto fitting = fitting_length(*text, keep / 2 * 3);
    if (fitting < text->size()) text = as_text(text->substr(0, fitting), true);
  }
  content_ = text ? value{*text} : value{base64_encode(kept)};
  base64_ = !text;
  truncated_ |= text.value_or(kept).size() < bytes.size();
}

void recorded_body::add_to(value& side) const {
  side.set("body", content_);
  side.set("body_size", size_);
  if (base64_) side.set("body_encoding", "base64");
  if (truncated_) side.set("body_truncated", true);
  if (wire_size_) side.set("body_wire_size", *wire_size_);
  if (!undone_encoding.empty()) side.set("body_wire_encoding", undone_encoding);
}

}  // namespace eddy::tap
