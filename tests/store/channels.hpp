#pragma once

#include <memory>
#include <string>

#include "store/journal.hpp"

namespace eddy::store {

inline queue_identity identity_named(std::string component, std::string route = "route") {
  return {"orders", std::move(component), "before", "after", std::move(route), true};
}

/// Returns a channel whose meters are in `meters`.
inline journal::channel_ref make_channel(metrics::registry& meters, queue_identity identity,
                                         const void* deployment) {
  auto chan = std::make_shared<channel>();
  chan->identity = std::move(identity);
  chan->deployment = deployment;
  chan->max_bytes = std::int64_t{1} << 30U;
  chan->due_meter = meters.add({"due", metrics::kind::gauge, ""}, {});
  chan->set_aside_meter = meters.add({"set_aside", metrics::kind::gauge, ""}, {});
  chan->bytes_meter = meters.add({"bytes", metrics::kind::gauge, ""}, {});
  chan->age_meter = meters.add({"age", metrics::kind::gauge, ""}, {});
  chan->lost_meter = meters.add({"lost", metrics::kind::counter, ""}, {});
  return chan;
}

/// Returns the sum of a gauge over all channels.
inline std::int64_t gauge(metrics::registry& meters, const std::string& name) {
  const auto page = meters.render();
  return std::stoll(page.substr(page.find(' ', page.find('\n' + name))));
}

}  // namespace eddy::store
