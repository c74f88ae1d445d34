#pragma once

#include <string>
#include <vector>

#include "core/config/spec.hpp"
#include "core/message.hpp"

namespace eddy::kafka {

inline constexpr std::string_view request_id_header = "eddy_request_id";

struct metadata_exclusions {
  std::vector<std::string> exclude_prefixes;

  static void describe(config::spec<metadata_exclusions>& spec);
};

/// Decides a record's headers.
struct header_fields {
  named_values static_headers;
  metadata_exclusions metadata;

  named_values headers_of(const message& outgoing) const;
};

}  // namespace eddy::kafka
