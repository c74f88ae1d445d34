#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/time.hpp"
#include "core/http/http_request.hpp"

/// Counters, gauges and histograms, exposed in Prometheus's text format.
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

/// One thread's part of a series. Only that thread writes it, so an update needs no locked
/// instruction.
class meter {
 public:
  meter() = default;

  void add(std::int64_t amount = 1) const { bump(0, amount); }
  void set(std::int64_t amount) const { cells_->store(amount, std::memory_order_relaxed); }
  void observe(duration span) const;

  explicit operator bool() const { return cells_ != nullptr; }

 private:
  friend class registry;
  /// Points to the first cell. A counter or gauge has one. A histogram has its sum in microseconds,
  /// then a count for each bucket.
  using cells = std::shared_ptr<std::atomic<std::int64_t>>;

  void bump(std::size_t index, std::int64_t amount) const {
    auto& cell = cells_.get()[index];
    cell.store(cell.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }

  cells cells_;
};

/// Whether two families cannot be exposed together, because one metric name would have two
/// meanings.
bool clash(const family& a, const family& b);

/// A series that a config defines. It holds any real number, and any thread may write it.
class custom_series {
 public:
  explicit custom_series(kind type) : type_{type} {}

  /// Adds `amount` to a counter, sets a gauge to it, or observes it as seconds in a histogram.
  void record(double amount);

 private:
  friend class registry;

  kind type_;
  std::atomic<double> value_ = 0;
  std::array<std::atomic<std::int64_t>, bucket_bounds.size() + 1> buckets_{};
};

/// Holds every series in the process. Adding a meter and rendering take a lock; updating a meter
/// does not.
class registry {
 public:
  /// Creates a meter. Meters with the same family and labels are summed. When a meter is destroyed,
  /// its counts stay in the series, but a gauge's value does not.
  meter add(const family& of, const named_values& labels);

  /// Exposes a counter or a histogram at zero, until it has a meter.
  void declare(const family& of, const named_values& labels);

  /// Finds or creates the series with this name and these labels. It is exposed for as long as
  /// anyone holds it. Returns null if the name clashes with another that is in use.
  std::shared_ptr<custom_series> add_custom(const std::string& name, kind type,
                                            const named_values& labels);

  /// Returns all series in Prometheus's text format.
  std::string render();

  struct reading {
    /// As `format_labels` writes them. Valid for as long as the registry.
    std::string_view labels;
    /// A counter or gauge has one. A histogram has its sum in microseconds, then each bucket's
    /// count.
    std::vector<std::int64_t> cells;
  };

  /// Returns the series of one family, except those that nothing has ever written or now holds.
  std::vector<reading> read(std::string_view family_name);

 private:
  struct series {
    std::vector<meter::cells> parts;
    /// The sum of the meters that have been destroyed. Empty until there is one.
    std::vector<std::int64_t> retired;

    void retire_unused(kind type);
    std::vector<std::int64_t> total(kind type) const;
  };
  struct group {
    family declared;
    /// The keys are in `labels_`.
    std::map<std::string_view, series> by_labels;
  };
  struct custom_group {
    kind type;
    std::map<std::string, std::shared_ptr<custom_series>> by_labels;
  };

  series& series_for(const family& of, const named_values& labels);
  void forget_unused_custom();
  void render_custom(std::string& out) const;

  std::mutex mutex_;
  std::map<std::string, custom_group> custom_;
  /// A component's series all have the same labels, so each text is stored once.
  std::set<std::string> labels_;
  std::map<std::string_view, group> groups_;
};

}  // namespace eddy::metrics
