#pragma once

#include <optional>
#include <string>

#include "core/message/delivery.hpp"
#include "core/redaction/redactor.hpp"
#include "plugins/lib/tap/capture.hpp"

namespace eddy::tap {

/// The `version` of the records that are written, and the latest that can be read.
inline constexpr int record_version = 2;

/// What a `tap` saw of one request and its response. `record_of` turns it into a record.
struct observation {
  /// The message as it reached the tap, without its body.
  message request;
  capture request_body;
  /// Zero when no response was set.
  unsigned status = 0;
  header_block response_headers;
  capture response_body;
  /// If the response is a part of a multipart body, the part's name.
  std::optional<std::string> response_part;
  std::optional<error> failure;
  std::string time;
  duration elapsed{};
  /// Whether this has been reduced to a minimal record.
  bool minimal = false;

  /// Whether building the record would hold up the shard, and so belongs on a worker.
  bool heavy() const;

  /// Reduces this to a minimal record: the sizes and the status, without bodies, headers or path.
  void reduce_to_minimal();
};

/// The `tap` settings that shape a record.
struct record_settings {
  std::optional<std::size_t> max_body;
  redaction::rules redaction;
  /// Whether credentials are masked in bodies, as they always are in headers and URLs.
  bool masks_bodies = true;
};

value document_of(const observation& seen, const record_settings& settings);

/// Builds the record as a JSON message. Its metadata is the request's keys that the pipeline set,
/// except for credentials and headers.
message record_of(const observation& seen, const record_settings& settings,
                  const std::shared_ptr<const exchange>& origin);

}  // namespace eddy::tap
