#pragma once

#include <optional>
#include <string>

#include "core/redaction/redactor.hpp"
#include "core/value/value.hpp"
#include "plugins/lib/tap/capture.hpp"

namespace eddy::tap {

/// The limit on a body when the config sets none. Two of them fit in one Kafka record.
inline constexpr std::size_t default_max_body = std::size_t{256} << 10U;

/// How much of a body is read for its record. It is more than is kept, so that a value which spans
/// the cut is still recognised, and since compression can lengthen a body.
constexpr std::size_t bytes_to_read(std::optional<std::size_t> max_body) {
  return max_body.value_or(default_max_body) / 8 * 9 + 4096;
}

/// A body as a record holds it: decoded, then redacted, then cut.
struct recorded_body {
  /// `part_name` is that of a part of a multipart body.
  recorded_body(const capture& body, std::optional<std::string_view> part_name,
                std::optional<std::size_t> max_body, const redaction::redactor& redactor);

  /// Sets `body`, and the keys that describe it.
  void add_to(value& side) const;

  /// An empty path means a match in a body without fields, or that the body is left out.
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
