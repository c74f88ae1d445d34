#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/message/metadata.hpp"
#include "core/message/payload.hpp"
#include "core/value/value.hpp"

namespace eddy {

/// What flows through a pipeline: a body, its metadata, and the error of a processor that failed on
/// it.
///
/// Copies share the body. Even reading fills caches, so use each copy on one thread at a time.
class message {
 public:
  explicit message(std::string bytes = {}, metadata keys = {});
  message(std::shared_ptr<const payload> body, metadata keys);

  /// The body to send: the bytes as they arrived, or the JSON that a processor built.
  const std::shared_ptr<const payload>& body() const;

  /// The body with its Content-Encoding undone. Fails for an unknown coding.
  result<std::string_view> decoded_bytes() const;

  /// As `decoded_bytes`, except that a body in an unknown coding is returned as it is.
  result<std::string_view> content() const;

  /// The content, converted to UTF-8 from any charset that it declares, without a byte order mark.
  /// Content that declares no charset is not validated, and may be binary.
  result<std::string_view> text_or_binary() const;

  /// As `text_or_binary`, but fails if the content is not UTF-8. The error gives the position.
  result<std::string_view> text() const;

  /// The text as JSON, parsed once. Valid until the body changes.
  result<const value*> json() const;

  /// Replaces the body, and forgets its encoding. The type stays only if `bytes` are the current
  /// body with its Content-Encoding undone.
  void set_bytes(std::string bytes);

  /// Replaces the body with `application/json`, which is serialised when it is first needed.
  void set_json(value document);

  /// The document of `set_json`, until it is serialised. Otherwise null.
  const value* unwritten_json() const { return body_ || !json_ ? nullptr : &*json_; }

  /// Keeps the body, but makes `json` return `document` instead of parsing it.
  void read_as(value document) { json_ = std::move(document); }

  /// Charges the document's memory to the budget until the body is replaced. A derived document
  /// shares parts with its source, so only the larger of the two reservations is kept.
  void account_for(std::shared_ptr<const fair_budget::reservation> memory) const;

  void set_body(std::shared_ptr<const payload> body);

  /// Empty when it is not known.
  std::string_view content_type() const;

  /// Whether the body is still arriving. A host buffers it before calling a component that reads
  /// it.
  bool streams() const { return body_ && body_->stream; }

  /// Whether reading the body takes long enough to hold up other requests.
  bool heavy() const;

  /// Set by a failed processor, cleared by `catch`.
  std::shared_ptr<const eddy::error> error;
  /// `no_unique_address` lets the booleans below fit in the padding of `meta`.
  [[no_unique_address]] metadata meta;
  /// Whether the config routed this message because of its error, so that outputs accept it.
  bool error_routed = false;
  /// Whether a processor has replaced the body that the input gave it.
  bool rewritten = false;
  /// Whether the body came from an upstream's response, so that the caller is not to blame for it.
  bool from_service = false;
  /// Whether it is one part of a multipart body.
  bool is_part = false;
  /// Which sent message it was made from. See `lineage`.
  std::uint32_t family = std::numeric_limits<std::uint32_t>::max();
  /// A part's own headers, kept for when the parts are joined again.
  std::shared_ptr<const header_block> part_headers;
  /// Tells it from equal messages of the same request. See `delivery::number_messages`.
  std::uint64_t serial = 0;

 private:
  /// Kept behind a pointer, since few messages need it, and a split can make very many messages.
  struct conversions {
    /// Without the Content-Encoding.
    std::shared_ptr<const payload> decoded;
    /// In UTF-8.
    std::shared_ptr<const payload> transcoded;
  };

  tl::unexpected<eddy::error> unreadable(eddy::error cause) const;
  tl::unexpected<eddy::error> malformed(eddy::error cause) const;

  mutable std::shared_ptr<const payload> body_;
  mutable std::shared_ptr<const conversions> converted_;
  mutable std::optional<value> json_;
  mutable std::shared_ptr<const fair_budget::reservation> json_memory_;
};

using batch = std::vector<message>;

bool heavy(const batch& messages);

}  // namespace eddy
