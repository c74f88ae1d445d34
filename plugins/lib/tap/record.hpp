#pragma once

#include <optional>
#include <string>

#include "core/message/delivery.hpp"
#include "core/redaction/redactor.hpp"
#include "plugins/lib/tap/capture.hpp"

namespace eddy::tap {

/// One message's way through a `tap`.
struct observation {
  /// As it reached the tap, but without its body.
  message request;
  capture request_body;
  /// Zero when no response was set.
  unsigned status = 0;
  header_block response_headers;
  capture response_body;
  /// Its name, if the response is a part of a multipart body.
  std::optional<std::string> response_part;
  std::optional<error> failure;
  std::string time;
  duration elapsed{};
  bool outline = false;

  /// Whether making its record takes long enough to hold up other requests.
  bool heavy() const;

  /// Forgets all that either side sent, but for the sizes and the status.
  void keep_outline();
};

/// What the config says of records.
struct record_settings {
  std::optional<std::size_t> max_body;
  redaction::rules redaction;
  /// Whether credentials are masked in bodies, as they always are in headers and URLs.
  bool masks_bodies = true;
};

/// The record, with those of the request's keys that the caller did not send.
message record_of(const observation& seen, const record_settings& settings,
                  const std::shared_ptr<const exchange>& origin);

}  // namespace eddy::tap
