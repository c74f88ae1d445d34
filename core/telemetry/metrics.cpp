#include "core/telemetry/metrics.hpp"

#include <algorithm>
#include <limits>
#include <span>

#include <fmt/format.h>

#include "core/telemetry/metric_names.hpp"

namespace eddy::metrics {
namespace {

constexpr double microseconds_per_second = 1e6;

constexpr std::size_t histogram_cells = bucket_bounds.size() + 2;

std::size_t cell_count(kind type) { return type == kind::histogram ? histogram_cells : 1; }

template <std::size_t Count>
std::shared_ptr<std::atomic<std::int64_t>> make_cells() {
  const auto all = std::make_shared<std::array<std::atomic<std::int64_t>, Count>>();
  return {all, all->data()};
}

std::string braced(std::string_view labels) {
  return labels.empty() ? "" : '{' + std::string{labels} + '}';
}

void append_histogram(std::string& out, std::string_view name, std::string_view labels,
                      std::span<const std::int64_t> buckets, double seconds) {
  std::int64_t count = 0;
  for (std::size_t i = 0; i <= bucket_bounds.size(); ++i) {
    count += buckets[i];
    const auto bound =
        i == bucket_bounds.size()
            ? "+Inf"
            : fmt::to_string(static_cast<double>(bucket_bounds[i]) / microseconds_per_second);
    out += fmt::format("{}_bucket{{{}{}le=\"{}\"}} {}\n", name, labels, labels.empty() ? "" : ",",
                       bound, count);
  }
  out += fmt::format("{0}_sum{1} {2}\n{0}_count{1} {3}\n", name, braced(labels), seconds, count);
}

void append_heading(std::string& out, const family& of) {
  constexpr std::array type_names{"counter", "gauge", "histogram"};
  out += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", of.name, of.help,
                     type_names.at(static_cast<std::size_t>(of.type)));
}

template <class Number>
std::size_t bucket_for(Number micros) {
  const auto holds = [&](auto top) { return micros <= static_cast<Number>(top); };
  return static_cast<std::size_t>(std::ranges::find_if(bucket_bounds, holds) -
                                  bucket_bounds.begin());
}

bool is_line_of(const family& histogram, std::string_view name) {
  if (histogram.type != kind::histogram || !name.starts_with(histogram.name)) return false;
  const auto suffix = name.substr(histogram.name.size());
  return suffix == "_bucket" || suffix == "_sum" || suffix == "_count";
}

}  // namespace

void meter::observe(duration span) const {
  const auto micros = std::chrono::round<std::chrono::microseconds>(span).count();
  bump(0, micros);
  bump(1 + bucket_for(micros), 1);
}

bool clash(const family& a, const family& b) {
  return (a.name == b.name && a.type != b.type) || is_line_of(a, b.name) || is_line_of(b, a.name);
}

void custom_series::record(double amount) {
  if (type_ == kind::gauge) return value_.store(amount);
  value_ += amount;
  if (type_ == kind::histogram) ++buckets_.at(bucket_for(amount * microseconds_per_second));
}

void registry::series::retire_unused(kind type) {
  std::erase_if(parts, [&](const auto& part) {
    if (part.use_count() > 1) return false;
    if (type == kind::gauge) return true;
    retired.resize(cell_count(type));
    for (std::size_t i = 0; i < retired.size(); ++i) retired[i] += part.get()[i];
    return true;
  });
}

std::vector<std::int64_t> registry::series::total(kind type) const {
  auto sum = retired;
  sum.resize(cell_count(type));
  for (const auto& part : parts) {
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += part.get()[i];
  }
  return sum;
}

registry::series& registry::series_for(const family& of, const named_values& labels) {
  auto& owner = groups_.try_emplace(of.name, group{of, {}}).first->second;
  const auto text = format_labels(labels);
  return owner.by_labels[*labels_.insert(text).first];
}

meter registry::add(const family& of, const named_values& labels) {
  meter part;
  part.cells_ = of.type == kind::histogram ? make_cells<histogram_cells>() : make_cells<1>();
  const std::lock_guard lock{mutex_};
  auto& whole = series_for(of, labels);
  whole.retire_unused(of.type);
  whole.parts.push_back(part.cells_);
  return part;
}

void registry::declare(const family& of, const named_values& labels) {
  const std::lock_guard lock{mutex_};
  series_for(of, labels);
}

std::shared_ptr<custom_series> registry::add_custom(const std::string& name, kind type,
                                                    const named_values& labels) {
  const std::lock_guard lock{mutex_};
  const auto clashes = [&](const auto& other) {
    return clash({name, type, {}}, {other.first, other.second.type, {}});
  };
  if (std::ranges::any_of(custom_, clashes)) forget_unused_custom();
  if (std::ranges::any_of(custom_, clashes)) return nullptr;
  auto& owner = custom_.try_emplace(name, custom_group{type, {}}).first->second;
  auto& one = owner.by_labels[format_labels(labels)];
  if (!one) one = std::make_shared<custom_series>(type);
  return one;
}

void registry::forget_unused_custom() {
  for (auto& [name, each] : custom_) {
    std::erase_if(each.by_labels, [](const auto& one) { return one.second.use_count() == 1; });
  }
  std::erase_if(custom_, [](const auto& each) { return each.second.by_labels.empty(); });
}

void registry::render_custom(std::string& out) const {
  for (const auto& [name, each] : custom_) {
    append_heading(out, {name, each.type, "Set by a metric processor."});
    for (const auto& [labels, one] : each.by_labels) {
      // Finite amounts can add up to an infinity.
      const auto total = std::min(one->value_.load(), std::numeric_limits<double>::max());
      if (each.type == kind::histogram) {
        const std::vector<std::int64_t> buckets{one->buckets_.begin(), one->buckets_.end()};
        append_histogram(out, name, labels, buckets, total);
      } else {
        out += fmt::format("{}{} {}\n", name, braced(labels), total);
      }
    }
  }
}

std::vector<registry::reading> registry::read(std::string_view family_name) {
  std::vector<reading> all;
  const std::lock_guard lock{mutex_};
  const auto found = groups_.find(family_name);
  if (found == groups_.end()) return all;
  const auto type = found->second.declared.type;
  for (auto& [labels, whole] : found->second.by_labels) {
    whole.retire_unused(type);
    if (!whole.parts.empty() || !whole.retired.empty()) all.push_back({labels, whole.total(type)});
  }
  return all;
}

std::string registry::render() {
  std::string out;
  const std::lock_guard lock{mutex_};
  for (auto& [name, each] : groups_) {
    const auto type = each.declared.type;
    append_heading(out, each.declared);
    for (auto& [labels, whole] : each.by_labels) {
      whole.retire_unused(type);
      if (type == kind::histogram) {
        const auto cells = whole.total(type);
        append_histogram(out, name, labels, std::span{cells}.subspan(1),
                         static_cast<double>(cells[0]) / microseconds_per_second);
      } else if (type == kind::counter || !whole.parts.empty()) {
        out += fmt::format("{}{} {}\n", name, braced(labels), whole.total(type).front());
      }
    }
  }
  forget_unused_custom();
  render_custom(out);
  return out;
}

}  // namespace eddy::metrics
