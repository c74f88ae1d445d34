#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"
#include "core/metadata.hpp"
#include "core/tally.hpp"
#include "core/value.hpp"

namespace eddy {

/// A body as it travels, with the two headers that say how to read it.
struct payload {
  std::string bytes;
  std::string content_type;
  std::string content_encoding;
  /// Its part of `limits.max_buffered_bytes`.
  tally::share memory;
};

/// A body, its metadata and the flag that a failed processor leaves.
///
/// Copies share the body. Reading fills caches, so one thread at a time uses each copy.
class message {
 public:
  explicit message(std::string bytes = {}, metadata keys = {});
  message(std::shared_ptr<const payload> body, metadata keys);

  /// The body for an output: as it arrived, or the JSON that a processor built.
  const std::shared_ptr<const payload>& body() const;

  /// The body for a processor: with any gzip Content-Encoding undone.
  result<std::string_view> content() const;

  /// The content as JSON, parsed once. Valid until the body changes.
  result<const value*> json() const;

  /// The body's type and encoding are forgotten, unless these are the bytes it already has.
  void set_bytes(std::string bytes);

  /// The body becomes `application/json`, written out when first needed.
  void set_json(value document);

  /// Whether reading the body takes long enough to hold up other requests.
  bool heavy() const;

  metadata meta;
  /// Set by a failed processor, cleared by `catch`.
  std::shared_ptr<const error> flag;

 private:
  mutable std::shared_ptr<const payload> body_;
  mutable std::shared_ptr<const std::string> decoded_;
  mutable std::optional<value> json_;
};

using batch = std::vector<message>;

}  // namespace eddy
