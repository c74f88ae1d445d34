#include "app/config/metrics_mapping.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "app/serve/exposition.hpp"
#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/message/exchange.hpp"
#include "core/telemetry/log.hpp"
#include "core/telemetry/metric_names.hpp"

namespace eddy::app {
namespace {

/// One line of a scrape, taken apart.
struct sample {
  /// What a histogram adds to its family's name.
  std::string_view suffix;
  std::string_view labels;
  /// A bucket's `le` label, which is not one of the series' own.
  std::string_view bound;
  double amount = 0;

  sample(std::string_view line, std::string_view family) {
    amount = number_from<double>(line.substr(line.rfind(' ') + 1)).value_or(0);
    line = line.substr(family.size(), line.rfind(' ') - family.size());
    suffix = take_front(line, line.find('{'));
    if (!line.empty()) labels = line.substr(1, line.size() - 2);
    if (suffix != "_bucket") return;
    bound = labels.substr(labels.rfind("le=\""));
    labels.remove_suffix(std::min(labels.size(), bound.size() + 1));
  }
};

/// The lines of one family, in the order in which they first appeared.
class summed_family {
 public:
  std::string_view help;

  void add(const std::string& name, const std::string& labels, const sample& one) {
    const auto all =
        fmt::format("{}{}{}", labels, labels.empty() || one.bound.empty() ? "" : ",", one.bound);
    const auto key = fmt::format("{}{}{}", name, one.suffix, all.empty() ? "" : '{' + all + '}');
    const auto [line, added] = amounts_.emplace(key, 0);
    if (added) order_.push_back(&*line);
    line->second += one.amount;
  }

  std::string text(std::string_view name, std::string_view type) const {
    auto out = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
    for (const auto* line : order_) out += fmt::format("{} {}\n", line->first, line->second);
    return out;
  }

 private:
  std::map<std::string, double> amounts_;
  std::vector<const decltype(amounts_)::value_type*> order_;
};

/// Returns what follows the name in a HELP or TYPE line, and sets `name`.
std::string_view heading_of(std::string_view line, std::string_view& name) {
  line.remove_prefix(std::string_view{"# HELP "}.size());
  name = take_front(line, line.find(' '));
  return trim(line);
}

}  // namespace

auto metrics_mapping::map(const series& original) const -> result<std::optional<series>> {
  message one{original.name, metadata{std::make_shared<exchange>()}};
  one.read_as(value{original.name});
  for (const auto& [name, content] : metrics::parse_labels(original.labels)) {
    one.meta.set(name, content);
  }
  const auto mapped = program_.apply({&one, 1}, 0);
  if (!mapped) return fail(mapped.error());
  if (!*mapped) return std::nullopt;
  const auto& body = *(*mapped)->body();
  // Anything but a string has become JSON.
  if (body.content_type == "application/json") return fail(fault::invalid, "root is not a string");
  std::map<std::string, std::string> labels;
  for (const auto& entry : (*mapped)->meta.entries()) {
    // A histogram's buckets have the label `le`.
    if (entry.key == "le") return fail(fault::invalid, "the label le is reserved");
    labels[metrics::exported_name(entry.key)] = to_text(entry.content);
  }
  return series{metrics::exported_name(body.bytes),
                metrics::format_labels({labels.begin(), labels.end()})};
}

auto metrics_mapping::result_for(series original, results& earlier)
    -> const std::optional<series>& {
  if (const auto known = known_.find(original); known != known_.end()) return known->second;
  if (auto kept = earlier.extract(original)) return known_.insert(std::move(kept)).position->second;
  auto mapped = map(original);
  if (!mapped) {
    log::write(log::level::error, "metrics.mapping failed, so a series stays as it is",
               {{"name", original.name}, {"error", mapped.error().reason()}});
    mapped = original;
  }
  return known_.emplace(std::move(original), std::move(*mapped)).first->second;
}

std::string metrics_mapping::apply(std::string_view rendered) {
  const std::lock_guard lock{mutex_};
  auto earlier = std::exchange(known_, {});
  // By name and type.
  std::map<std::pair<std::string, std::string_view>, summed_family> families;
  std::string_view name;
  std::string_view help;
  std::string_view type;
  std::string comments;
  for (const auto line : split_list(rendered, '\n')) {
    if (line.starts_with("# HELP ")) {
      help = heading_of(line, name);
    } else if (line.starts_with("# TYPE ")) {
      type = heading_of(line, name);
    } else if (line.starts_with('#')) {
      comments.append(line).push_back('\n');
    } else {
      const sample one{line, name};
      const auto& mapped = result_for({std::string{name}, std::string{one.labels}}, earlier);
      if (!mapped) continue;
      auto& family = families[{mapped->name, type}];
      family.help = help;
      family.add(mapped->name, mapped->labels, one);
    }
  }
  exposition all;
  for (const auto& [key, family] : families) all.add(family.text(key.first, key.second));
  return comments + all.text();
}

}  // namespace eddy::app
