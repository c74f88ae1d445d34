#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/http/header_block.hpp"
#include "core/value/member_of.hpp"

namespace eddy::archive {

/// Reads an RFC 3339 time as milliseconds since 1970.
std::optional<std::int64_t> parse_time(std::string_view text);

/// The `request` or the `response` of a record. It points into that record.
class side {
 public:
  explicit side(const value& fields) : fields_{&fields} {}

  const value& operator[](std::string_view key) const { return member_of(*fields_, key); }

  /// Returns the first header of this name, in any letter case. Empty if there is none.
  std::string_view header(std::string_view name) const;
  /// Returns the headers that are valid in HTTP.
  header_block headers() const;

  bool body_is_base64() const { return (*this)["body_encoding"].text() == "base64"; }
  bool body_is_whole() const;
  /// Returns the body's bytes, or nothing if its base64 is malformed.
  std::optional<std::string> body() const;

 private:
  const value* fields_;
};

/// A record of one exchange, in any version that `tap` has written.
class record {
 public:
  /// Fails, with the cause, if the document is not such a record.
  static result<record> of(value document);
  static result<record> parse(std::string_view line);

  const value& document() const { return document_; }
  const value& operator[](std::string_view key) const { return member_of(document_, key); }

  std::string_view id() const { return id_->text(); }
  /// In milliseconds since 1970.
  std::int64_t time() const { return time_; }
  double duration_ms() const { return (*this)["duration_ms"].to_double().value_or(0); }
  side request() const { return request_; }
  side response() const { return response_; }

  /// Empty if the message did not come over HTTP.
  std::string_view method() const { return method_->text(); }
  std::string_view path() const { return request()["path"].text(); }
  /// The path and the query, as they are sent.
  std::string target() const;

  /// Zero if there is no response.
  unsigned status() const;
  /// As `status`, except that a gRPC call gives the HTTP status that means the same as its own.
  unsigned effective_status() const;

  /// Returns what was masked or left out in one place, such as `request` or `response.body`.
  std::vector<std::string> redacted_in(std::string_view place) const;

 private:
  explicit record(value document);

  value document_;
  std::int64_t time_ = 0;
  /// These point into the document's members, which all its copies share.
  side request_;
  side response_;
  const value* id_;
  const value* method_;
};

}  // namespace eddy::archive
