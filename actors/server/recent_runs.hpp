#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "core/message/exchange.hpp"

namespace eddy::actors {

/// The last requests that one hosted pipeline has answered. Safe from any thread.
class recent_runs {
 public:
  struct run {
    request_id id;
    std::int64_t ended_unix_ms = 0;
    duration took{};
    unsigned status = 0;
    std::string route;
  };

  void add(const request_id& id, const std::string& route, unsigned status, duration took) {
    const auto now = unix_milliseconds();
    const std::lock_guard lock{mutex_};
    // Assigning to an old entry reuses its string's memory.
    auto& slot = ring_.at(added_++ % ring_.size());
    slot.id = id;
    slot.ended_unix_ms = now;
    slot.took = took;
    slot.status = status;
    slot.route = route;
  }

  std::vector<run> newest_first() const {
    std::vector<run> all;
    const std::lock_guard lock{mutex_};
    for (auto i = added_; i != 0 && all.size() < ring_.size(); --i) {
      all.push_back(ring_.at((i - 1) % ring_.size()));
    }
    return all;
  }

 private:
  mutable std::mutex mutex_;
  std::array<run, 200> ring_;
  std::size_t added_ = 0;
};

}  // namespace eddy::actors
