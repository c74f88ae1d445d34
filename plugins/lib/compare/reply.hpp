#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plugins/lib/archive/record.hpp"

namespace eddy::compare {

/// Whether a response's body may never end, so that only its head is compared.
bool is_endless(unsigned status, std::string_view content_type);

/// A response in the form in which it is compared and shown. It is made from a record, so live and
/// recorded responses are decoded and masked alike.
struct reply {
  enum class form : std::uint8_t { json, text, unreadable };

  /// Replaces one host with another in URLs, so that two servers' links to themselves are equal.
  struct host_alias {
    std::string_view own;
    std::string_view shown;
  };

  /// Keeps only the `headers` that are named.
  static reply of(const archive::record& source, const std::vector<std::string>& headers,
                  host_alias alias = {});

  /// Has `status`, `headers` and `body`. A body that is not JSON is an array of its lines.
  value document;
  /// `200`, `200 gRPC 5` or `no response`.
  std::string status;
  form body_form = form::unreadable;
  double duration_ms = 0;
  bool responded = false;
  /// The paths of the fields that were hidden, such as `body.user.token`, without array indexes.
  std::vector<std::string> hidden;
  /// Whether `***` in a text may stand for something else.
  bool may_be_masked = false;
};

}  // namespace eddy::compare
