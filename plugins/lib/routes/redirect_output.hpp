#pragma once

#include <optional>
#include <string>

#include "core/config/spec.hpp"
#include "core/plugin/output.hpp"
#include "plugins/lib/http_client/url_template.hpp"

namespace eddy::routes {

/// Where a redirect leads. A part that the config leaves out is taken from the request.
struct redirect_target {
  /// The scheme and host, only `https://` for the request's host, or empty for a relative URL.
  std::string server;
  std::optional<http::path_template> path;
};

/// The `redirect` of a route.
struct redirect_output final : plugin::output {
  redirect_target to;
  unsigned status = 307;

  static void describe(config::spec<redirect_output>& spec);

  plugin::output_traits traits() const override;
  future<outcome> write(delivery job, const plugin::output_host& here) override;

 private:
  result<std::string> location(const batch& messages, const http_request& request) const;
};

}  // namespace eddy::routes

template <>
struct eddy::config::codec<eddy::routes::redirect_target> {
  static value_type type() { return codec<http::path_template>::type(); }
  static bool read(const node& source, routes::redirect_target& out, context& ctx);
};
