#pragma once

#include <memory>
#include <string>

#include "core/config/spec.hpp"
#include "core/plugin/http_route.hpp"
#include "core/plugin/rate_limit.hpp"
#include "plugins/lib/fields/key_query.hpp"
#include "plugins/lib/http_server/window_table.hpp"

namespace eddy::guards {

/// The `rate_limit` of a route: the label of a resource, or a limit of its own for each key.
class route_limit {
 public:
  explicit operator bool() const { return resource_ || windows_; }

  /// Counts the request, and adds the `RateLimit` headers. Returns zero if the request may pass, or
  /// else how long the caller must wait.
  duration take(plugin::guard_check& check) const;

  static void describe(config::spec<route_limit>& spec);

 private:
  friend config::codec<route_limit>;

  std::string key_of(const std::shared_ptr<exchange>& call) const;

  plugin::rate_limit_ref resource_;
  std::uint64_t count_ = 0;
  duration interval_ = std::chrono::seconds{1};
  fields::key_query key_;
  std::shared_ptr<window_table> windows_;
  std::string policy_header_;
};

}  // namespace eddy::guards

template <>
struct eddy::config::codec<eddy::guards::route_limit> {
  static value_type type() { return {.name = "label or limit"}; }
  static bool read(const node& source, guards::route_limit& out, context& ctx);
};
