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

#include "core/base/time.hpp"
#include "core/http/http_request.hpp"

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

/// Whether the two cannot be on one page, as they would give one name two meanings.
bool clash(const family& a, const family& b);

/// A series that a config defines. It holds any real number, and any thread may write it.
class custom_series {
 public:
  explicit custom_series(kind type) : type_{type} {}

  /// Adds to a counter, sets a gauge, or has a histogram observe that many seconds.
  void record(double amount);

 private:
  friend class registry;

  kind type_;
  std::atomic<double> value_ = 0;
  std::array<std::atomic<std::int64_t>, bucket_bounds.size() + 1> buckets_{};
};

/// Every series in the process. Its lock is taken to add a meter and to read, never to count.
class registry {
 public:
  /// Meters of one family with the same labels are summed. Counts outlive them; gauges do not.
  meter add(const family& of, const named_values& labels);

  /// The one series with this name and these labels, which is shown for as long as anyone holds it.
  /// Null if the name clashes with another that is in use.
  std::shared_ptr<custom_series> add_custom(const std::string& name, kind type,
                                            const named_values& labels);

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
  struct custom_group {
    kind type;
    std::map<std::string, std::shared_ptr<custom_series>> by_labels;
  };

  void forget_unused_custom();
  void render_custom(std::string& out) const;

  std::mutex mutex_;
  std::map<std::string, custom_group> custom_;
  std::map<std::string_view, group> groups_;
};

}  // namespace eddy::metrics
