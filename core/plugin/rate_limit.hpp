#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/base/error.hpp"
#include "core/base/time.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::plugin {

/// A rate limiter that components refer to by its label. All shards call the prototype.
class rate_limit {
 public:
  using kind = rate_limit;
  static constexpr std::string_view kind_name = "rate limit";
  static constexpr std::string_view resources_key = "rate_limit_resources";

  /// Where a request stands with a limit, once it has been counted.
  struct standing {
    bool allowed = false;
    std::uint64_t remaining = 0;
    /// The time until the interval ends.
    duration reset{};
  };

  std::uint64_t count = 1000;
  duration interval = std::chrono::seconds{1};

  virtual ~rate_limit() = default;

  /// Called once, off the shards, before the pipeline starts.
  virtual result<void> open(const identity& /*self*/, const pipeline_context& /*pipeline*/) const {
    return {};
  }

  /// Counts a request. Each `key` has a count of its own, and the empty key is the limit's common
  /// count. `key` need not outlive the call.
  virtual future<standing> take(std::string_view key, scheduler& loop) const = 0;
};

/// A config field that names a rate limit. Null if it names none.
using rate_limit_ref = std::shared_ptr<const rate_limit>;

}  // namespace eddy::plugin
