#pragma once

#include <optional>
#include <string>

#include "core/redaction/redactor.hpp"
#include "core/value/value.hpp"
#include "plugins/lib/tap/capture.hpp"

namespace eddy::tap {

/// The limit on a recorded body when the config sets none. Two such bodies fit in one Kafka record.
inline constexpr std::size_t default_max_body = std::size_t{256} << 10U;

/// Returns how many bytes of a body to capture. This is more than the record keeps, so that
/// redaction recognises a value that spans the cut, and because compression can lengthen a body.
constexpr std::size_t bytes_to_read(std::optional<std::size_t> max_body) {
  return max_body.value_or(default_max_body) / 8 * 9 + 4096;
}

/// A body as a record holds it: decoded, then redacted, then truncated.
struct recorded_body {
  /// `part_name` is set if the body is a part of a multipart body.
  recorded_body(const capture& body, std::optional<std::string_view> part_name,
                std::optional<std::size_t> max_body, const redaction::redactor& redactor);

  /// Sets `body`, and the keys that describe it.
  void add_to(value& side) const;

  /// The redacted paths. An empty path means a match in an unstructured body, or an omitted body.
  redaction::hidden_paths hidden;
  /// The Content-Encoding that was undone, if any.
  std::string undone_encoding;

 private:
  void cut(std::string_view bytes, std::optional<std::size_t> max_body);

  value content_;
  std::uint64_t size_;
  std::optional<std::uint64_t> wire_size_;
  bool base64_ = false;
  bool truncated_;
};

}  // namespace eddy::tap
