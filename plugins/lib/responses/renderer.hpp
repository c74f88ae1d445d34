#pragma once

#include <optional>

#include "core/http/http_response.hpp"
#include "core/message/delivery.hpp"
#include "plugins/lib/fields/interpolated.hpp"
#include "plugins/lib/http_client/key_filter.hpp"

namespace eddy::responses {

/// The `sync_response` of an HTTP input: turns the pipeline's response into an HTTP one.
struct response_renderer {
  std::optional<bloblang::interpolation> status;
  fields::interpolated_map headers;
  http::key_filter metadata_headers;

  static void describe(config::spec<response_renderer>& spec);

  bool reads_body() const;
  result<http_response> render(response answer) const;
};

}  // namespace eddy::responses
