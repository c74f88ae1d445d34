#include <mutex>

#include "core/plugin/rate_limit.hpp"
#include "core/plugin/registry.hpp"

namespace eddy::resources {
namespace {

struct local_rate_limit final : plugin::rate_limit {
  std::uint64_t count = 1000;
  duration interval = std::chrono::seconds{1};

  static void describe(plugin::spec<local_rate_limit>& spec) {
    spec.name("local").summary(
        "Allows a number of requests in each interval, across all the components that name it, "
        "within this process.");
    spec.field("count", &local_rate_limit::count,
               "The number of requests allowed in each interval.")
        .min(1);
    spec.field("interval", &local_rate_limit::interval,
               "The interval's length. An interval starts with its first request.")
        .min(duration{std::chrono::milliseconds{1}});
    spec.unsupported({"byte_size"});
  }

  duration take() const override {
    const std::lock_guard lock{window->mutex};
    const auto now = clock::now();
    if (now >= window->end) {
      window->end = later(now, interval);
      window->taken = 0;
    }
    if (window->taken == count) return window->end - now;
    ++window->taken;
    return {};
  }

  struct current_window {
    std::mutex mutex;
    instant end;
    std::uint64_t taken = 0;
  };
  std::shared_ptr<current_window> window = std::make_shared<current_window>();
};

}  // namespace

void add_local_rate_limit(plugin::registry& registry) { registry.add<local_rate_limit>(); }

}  // namespace eddy::resources
