#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "plugins/lib/sql/column_uses.hpp"

namespace eddy::sql {

/// The uses of one query on its latest tables. Most messages have the same shape as the one before,
/// and tracing the uses costs more than a small query. Thread-safe.
class last_uses {
 public:
  std::optional<query_uses> find(const std::string& shape) const {
    const std::lock_guard lock{mutex_};
    return shape == shape_ ? uses_ : std::nullopt;
  }

  void keep(std::string shape, query_uses uses) {
    const std::lock_guard lock{mutex_};
    shape_ = std::move(shape);
    uses_ = std::move(uses);
  }

 private:
  mutable std::mutex mutex_;
  std::string shape_;
  std::optional<query_uses> uses_;
};

}  // namespace eddy::sql
