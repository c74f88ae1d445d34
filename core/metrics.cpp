#include "core/metrics.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

namespace eddy::metrics {
namespace {

constexpr double microseconds_per_second = 1e6;

std::string format_labels(const named_values& labels) {
  std::string text;
  for (const auto& [name, content] : labels) {
    text.append(text.empty() ? "" : ",").append(name).append("=\"");
    for (const char c : content) {
      if (c == '"' || c == '\\' || c == '\n') text += '\\';
      text += c == '\n' ? 'n' : c;
    }
    text += '"';
  }
  return text;
}

std::string braced(const std::string& labels) { return labels.empty() ? "" : '{' + labels + '}'; }

void append_histogram(std::string& out, std::string_view name, const std::string& labels,
                      const std::vector<std::int64_t>& cells) {
  std::int64_t count = 0;
  for (std::size_t i = 0; i <= bucket_bounds.size(); ++i) {
    count += cells[i + 1];
    const auto bound =
        i == bucket_bounds.size()
            ? "+Inf"
            : fmt::to_string(static_cast<double>(bucket_bounds[i]) / microseconds_per_second);
    out += fmt::format("{}_bucket{{{}{}le=\"{}\"}} {}\n", name, labels, labels.empty() ? "" : ",",
                       bound, count);
  }
  out += fmt::format("{0}_sum{1} {2}\n{0}_count{1} {3}\n", name, braced(labels),
                     static_cast<double>(cells[0]) / microseconds_per_second, count);
}

}  // namespace

void meter::observe(duration span) const {
  const auto micros = std::chrono::round<std::chrono::microseconds>(span).count();
  const auto* bucket = std::ranges::find_if(bucket_bounds, [&](auto top) { return micros <= top; });
  bump(0, micros);
  bump(1 + static_cast<std::size_t>(bucket - bucket_bounds.begin()), 1);
}

void registry::series::retire_unused(kind type) {
  std::erase_if(parts, [&](const auto& part) {
    if (part.use_count() > 1) return false;
    if (type == kind::gauge) return true;
    for (std::size_t i = 0; i < retired.size(); ++i) retired[i] += (*part)[i];
    return true;
  });
}

std::vector<std::int64_t> registry::series::total() const {
  auto sum = retired;
  for (const auto& part : parts) {
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += (*part)[i];
  }
  return sum;
}

meter registry::add(const family& of, const named_values& labels) {
  const std::size_t size = of.type == kind::histogram ? bucket_bounds.size() + 2 : 1;
  meter part;
  part.cells_ = std::make_shared<meter::cells>(size);
  const std::lock_guard lock{mutex_};
  auto& owner = groups_.try_emplace(of.name, group{of, {}}).first->second;
  auto& whole = owner.by_labels[format_labels(labels)];
  whole.retired.resize(size);
  whole.retire_unused(of.type);
  whole.parts.push_back(part.cells_);
  return part;
}

std::string registry::render() {
  constexpr std::array type_names{"counter", "gauge", "histogram"};
  std::string out;
  const std::lock_guard lock{mutex_};
  for (auto& [name, each] : groups_) {
    const auto type = each.declared.type;
    out += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, each.declared.help,
                       type_names.at(static_cast<std::size_t>(type)));
    for (auto& [labels, whole] : each.by_labels) {
      whole.retire_unused(type);
      if (type == kind::histogram) {
        append_histogram(out, name, labels, whole.total());
      } else if (type == kind::counter || !whole.parts.empty()) {
        out += fmt::format("{}{} {}\n", name, braced(labels), whole.total().front());
      }
    }
  }
  return out;
}

}  // namespace eddy::metrics
