#pragma once

#include <optional>

#include "core/delivery.hpp"
#include "core/http_response.hpp"
#include "plugins/http/key_filter.hpp"
#include "plugins/support/interpolated.hpp"

namespace eddy::http {

/// The `sync_response` of an HTTP input: turns the pipeline's response into an HTTP one.
struct response_renderer {
  std::optional<bloblang::interpolation> status;
  support::interpolated_map headers;
  key_filter metadata_headers;

  static void describe(config::spec<response_renderer>& spec);

  bool reads_body() const;
  result<http_response> render(response answer) const;
};

/// One that cannot be evaluated is logged and left out.
void set_headers(const support::interpolated_map& headers, const batch& messages,
                 header_block& out);

/// Why these cannot be the names of configured headers, if so.
std::optional<std::string> check_header_names(const support::interpolated_map& headers);

}  // namespace eddy::http
