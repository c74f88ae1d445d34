#pragma once

#include <memory>
#include <string_view>

#include "core/base/time.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::plugin {

/// A resource that components share by its label. All shards use the prototype.
class rate_limit {
 public:
  using kind = rate_limit;
  static constexpr std::string_view kind_name = "rate limit";
  static constexpr std::string_view resources_key = "rate_limit_resources";

  virtual ~rate_limit() = default;

  /// Zero when the caller may go ahead, and otherwise how long to wait before asking again.
  virtual duration take() const = 0;
};

/// A field that names a rate limit. Null when it names none.
using rate_limit_ref = std::shared_ptr<const rate_limit>;

}  // namespace eddy::plugin
