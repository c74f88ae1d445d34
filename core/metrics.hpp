#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/http_request.hpp"
#include "core/time.hpp"

namespace eddy::metrics {

enum class kind : std::uint8_t { counter, gauge, histogram };

struct family {
  std::string_view name;
  kind type;
  std::string_view help;
};

/// The upper bounds of every histogram's buckets, in microseconds.
inline constexpr std::array<std::int64_t, 16> bucket_bounds{
    100,    250,     500,     1'000,   2'500,     5'000,     10'000,    25'000,
    50'000, 100'000, 250'000, 500'000, 1'000'000, 2'500'000, 5'000'000, 10'000'000};

/// One thread's part of a series. Only that thread writes it, so a write is a plain store.
class meter {
 public:
  meter() = default;

  void add(std::int64_t amount = 1) const { bump(0, amount); }
  void set(std::int64_t amount) const { (*cells_)[0].store(amount, std::memory_order_relaxed); }
  void observe(duration span) const;

  explicit operator bool() const { return cells_ != nullptr; }

 private:
  friend class registry;
  /// The value, or for a histogram, its sum in microseconds and then a count for each bucket.
  using cells = std::vector<std::atomic<std::int64_t>>;

  void bump(std::size_t index, std::int64_t amount) const {
    auto& cell = (*cells_)[index];
    cell.store(cell.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }

  std::shared_ptr<cells> cells_;
};

/// Every series in the process. Its lock is taken to add a meter and to read, never to count.
class registry {
 public:
  /// Meters of one family with the same labels are summed. Counts outlive them; gauges do not.
  meter add(const family& of, const named_values& labels);

  /// In Prometheus's text format.
  std::string render();

 private:
  struct series {
    std::vector<std::shared_ptr<meter::cells>> parts;
    std::vector<std::int64_t> retired;

    void retire_unused(kind type);
    std::vector<std::int64_t> total() const;
  };
  struct group {
    family declared;
    std::map<std::string, series> by_labels;
  };

  std::mutex mutex_;
  std::map<std::string_view, group> groups_;
};

}  // namespace eddy::metrics
