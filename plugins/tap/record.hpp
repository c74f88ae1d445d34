#pragma once

#include <optional>
#include <string>

#include "core/delivery.hpp"
#include "plugins/tap/capture.hpp"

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
  std::optional<error> failure;
  std::string time;
  duration elapsed{};

  /// Whether making its record takes long enough to hold up other requests.
  bool heavy() const;

  /// Forgets all that either side sent, but for the sizes and the status.
  void keep_outline();
};

/// The limit on a body when the config sets none. Two of them fit in one Kafka record.
inline constexpr std::size_t default_max_body = std::size_t{256} << 10U;

/// The record, with those of the request's keys that the caller did not send.
message record_of(const observation& seen, std::optional<std::size_t> max_body,
                  const std::shared_ptr<const exchange>& origin);

}  // namespace eddy::tap
