#pragma once

#include <memory>
#include <string>

#include "core/config/spec.hpp"
#include "core/plugin/http_route.hpp"
#include "core/plugin/rate_limit.hpp"
#include "plugins/lib/fields/key_query.hpp"
#include "plugins/lib/http_server/window_table.hpp"

namespace eddy::guards {

/// The `rate_limit` of a route: a resource or a limit of its own, with a count for each key.
class route_limit {
 public:
  explicit operator bool() const { return resource_ || windows_; }

  /// Counts the request.
  future<plugin::rate_limit::standing> take(const plugin::guard_check& check) const;
  /// Adds the `RateLimit` headers, unless the limit is written as a bare label.
  void announce(const plugin::rate_limit::standing& counted, header_block& headers) const;

  static void describe(config::spec<route_limit>& spec);

 private:
  friend config::codec<route_limit>;

  std::string key_of(const std::shared_ptr<exchange>& call) const;

  plugin::rate_limit_ref resource_;
  std::optional<std::uint64_t> count_;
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
