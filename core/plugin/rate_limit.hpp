#pragma once

#include <memory>
#include <string_view>

#include "core/base/time.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::plugin {

/// A rate limiter that components refer to by its label. All shards call the prototype.
class rate_limit {
 public:
  using kind = rate_limit;
  static constexpr std::string_view kind_name = "rate limit";
  static constexpr std::string_view resources_key = "rate_limit_resources";

  virtual ~rate_limit() = default;

  /// Takes a permit and returns zero, or returns how long to wait before trying again.
  virtual duration take() const = 0;
};

/// A config field that names a rate limit. Null if it names none.
using rate_limit_ref = std::shared_ptr<const rate_limit>;

}  // namespace eddy::plugin
