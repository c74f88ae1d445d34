#pragma once

#include <optional>
#include <string>

#include "core/config/spec.hpp"
#include "core/message/message.hpp"
#include "plugins/lib/fields/metadata_exclusions.hpp"
#include "plugins/lib/http_client/key_filter.hpp"
#include "plugins/lib/kafka/header_list.hpp"

namespace eddy::kafka {

inline constexpr std::string_view request_id_header = "eddy_request_id";

/// Whether a message becomes a record with a null value. `kafka_tombstone_message` decides if the
/// config set it. Otherwise the message is a tombstone if it still has a tombstone's body.
bool is_tombstone(const message& outgoing);

/// The fields of a Kafka output that decide a record's headers.
struct header_fields {
  named_values static_headers;
  fields::metadata_exclusions exclusions;
  /// If set, no other metadata becomes a header.
  std::optional<http::key_filter> inclusions;

  header_list headers_of(const message& outgoing) const;
};

}  // namespace eddy::kafka
