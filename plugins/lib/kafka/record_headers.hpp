#pragma once

#include <string>
#include <vector>

#include "core/config/spec.hpp"
#include "core/message/message.hpp"
#include "plugins/lib/kafka/header_list.hpp"

namespace eddy::kafka {

inline constexpr std::string_view request_id_header = "eddy_request_id";

struct metadata_exclusions {
  std::vector<std::string> exclude_prefixes;

  static void describe(config::spec<metadata_exclusions>& spec);
};

/// Whether a message becomes a record with a null value: because the config says so, or else
/// because it still has the value of such a record.
bool is_tombstone(const message& outgoing);

/// Decides a record's headers.
struct header_fields {
  named_values static_headers;
  metadata_exclusions metadata;

  header_list headers_of(const message& outgoing) const;
};

}  // namespace eddy::kafka
