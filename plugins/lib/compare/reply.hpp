#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "core/http/http_request.hpp"
#include "core/redaction/known_secrets.hpp"
#include "plugins/lib/archive/record.hpp"

namespace eddy::compare {

/// Whether a response's body may never end, so that only its head is compared.
bool is_endless(unsigned status, std::string_view content_type);

/// Returns the credentials in a request's headers and query, which a service may echo.
redaction::known_secrets secrets_in(const header_block& headers, std::string_view target,
                                    const credential_names& names);

/// A response in the form in which it is compared and shown. It is made from a record, so live and
/// recorded responses are decoded and masked alike.
struct reply {
  enum class form : std::uint8_t { json, text, digest, unreadable };

  /// Keeps only the `headers` that are named, and masks `secrets`. Each first text of `replaced`
  /// gives way to its second.
  static reply of(const archive::record& source, const std::vector<std::string>& headers,
                  const redaction::known_secrets& secrets, const named_values& replaced = {});

  /// Puts a digest in place of a body that cannot be masked, and so must not be shown.
  void set_digest_of(std::string_view body);

  /// Has `status`, `headers` and `body`. A body that is not JSON is an array of its lines,
  /// and each tag of HTML or XML starts a line.
  value document;
  /// `200`, `200 gRPC 5` or `no response`.
  std::string status;
  form body_form = form::unreadable;
  double duration_ms = 0;
  bool responded = false;
  /// The `normal_path` of each field that was hidden, such as `body.user.token`.
  std::set<std::string> hidden;
  /// The steps of those paths. Under any other name, `***` is the service's own text.
  std::set<std::string> masked_names;
  /// Whether `hidden` may be incomplete.
  bool has_unlisted_masks = false;
  /// The `last_step` of each field in which one of the request's secrets was masked.
  std::set<std::string> echoing_names;
  bool is_live = false;
};

}  // namespace eddy::compare
