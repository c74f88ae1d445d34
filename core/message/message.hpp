#pragma once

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

/// A body, its metadata and the flag that a failed processor leaves.
///
/// Copies share the body. Reading fills caches, so one thread at a time uses each copy.
class message {
 public:
  explicit message(std::string bytes = {}, metadata keys = {});
  message(std::shared_ptr<const payload> body, metadata keys);

  /// The body for an output: as it arrived, or the JSON that a processor built.
  const std::shared_ptr<const payload>& body() const;

  /// The bytes as they were sent, with the Content-Encoding undone. Fails for an unknown coding.
  result<std::string_view> decoded_bytes() const;

  /// The same, except that a body in an unknown coding is given as it is.
  result<std::string_view> content() const;

  /// The content in UTF-8: converted from any charset that it declares, and without a byte order
  /// mark. Content that declares none is not checked, and so may be binary.
  result<std::string_view> text_or_binary() const;

  /// The same, but it fails with the place at which the content is not UTF-8.
  result<std::string_view> text() const;

  /// The text as JSON, parsed once. Valid until the body changes.
  result<const value*> json() const;

  /// The body's type and encoding are forgotten, unless these are the bytes it already has.
  void set_bytes(std::string bytes);

  /// The body becomes `application/json`, written out when first needed.
  void set_json(value document);

  /// The body stays as it is, and `json` gives this in place of parsing it.
  void read_as(value document) { json_ = std::move(document); }

  /// Counts the memory of the document until the body is replaced. Documents that stem from each
  /// other share their parts, so only the larger share is kept.
  void account_for(std::shared_ptr<const usage_counter::reservation> memory) const;

  void set_body(std::shared_ptr<const payload> body);

  /// Empty when it is not known.
  std::string_view content_type() const;

  /// Whether the body is still arriving. Hosts collect it before a component that reads it.
  bool streams() const { return body_ && body_->stream; }

  /// Whether reading the body takes long enough to hold up other requests.
  bool heavy() const;

  /// Set by a failed processor, cleared by `catch`.
  std::shared_ptr<const eddy::error> error;
  /// The marks after it fill its padding.
  [[no_unique_address]] metadata meta;
  /// Whether the config chose this message's way because of its flag, so that outputs accept it.
  bool error_routed = false;
  /// Whether a processor has replaced the body that the input gave it.
  bool rewritten = false;
  /// Whether the body stems from a service's answer, so that the caller is not to blame for it.
  bool from_service = false;
  /// Whether it is one part of a multipart body.
  bool is_part = false;
  /// A part's own headers, for when it is joined to the others again.
  std::shared_ptr<const header_block> part_headers;

 private:
  /// Few messages have these, and one split can make very many messages.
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
  mutable std::shared_ptr<const usage_counter::reservation> json_memory_;
};

using batch = std::vector<message>;

bool heavy(const batch& messages);

}  // namespace eddy
