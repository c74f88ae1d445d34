#pragma once

#include "core/config/spec.hpp"
#include "core/plugin/rate_limit.hpp"

namespace eddy::fields {

/// Declares the fields that every rate limit has.
template <class Limit>
void describe_rate(config::spec<Limit>& spec) {
  spec.field("count", &Limit::count, "The number of requests allowed in each interval.").min(1);
  spec.field("interval", &Limit::interval,
             "The interval's length. An interval starts with its first request.")
      .min(duration{std::chrono::milliseconds{1}});
}

}  // namespace eddy::fields
