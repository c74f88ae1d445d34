#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include <fmt/core.h>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/plugin/lint.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "core/telemetry/metric_names.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"
#include "plugins/lib/fields/interpolated.hpp"

namespace eddy::processors {
namespace {

constexpr std::size_t max_metric_series = 1000;
constexpr std::size_t longest_label_value = 256;
constexpr std::string_view other_label_value = "(other)";

/// Renames the label `pipeline`, because `eddy serve` adds its own to every series.
std::string exported_label(const std::string& name) {
  return name == "pipeline" ? "exported_pipeline" : metrics::exported_name(name);
}

bool is_own_metric(std::string_view name) {
  constexpr std::array unprefixed{"input_received",  "output_error",       "output_sent",
                                  "processor_error", "processor_received", "processor_sent"};
  return name.starts_with("eddy_") || std::ranges::find(unprefixed, name) != unprefixed.end();
}

struct metric_processor final : plugin::processor {
  enum class form : std::uint8_t { counter, counter_by, gauge, timing };

  form type = form::counter;
  std::string name;
  fields::interpolated_map labels;
  bloblang::interpolation amount;

  static void describe(plugin::spec<metric_processor>& spec) {
    spec.name("metric").summary(
        "Updates a series in `/metrics` for each message, and leaves the message unchanged. If a "
        "message gives no usable value, an error is logged.");
    spec.field("type", &metric_processor::type,
               "`counter` adds 1, `counter_by` adds the value and `gauge` sets it. `timing` takes "
               "nanoseconds, and shows them as a histogram of seconds.")
        .required()
        .options({{"counter", form::counter},
                  {"counter_by", form::counter_by},
                  {"gauge", form::gauge},
                  {"timing", form::timing}});
    spec.field("name", &metric_processor::name,
               "The metric's name. Characters other than letters and digits become `_`.")
        .required()
        .not_empty();
    spec.field("labels", &metric_processor::labels,
               "Labels in addition to `label` and `path`. A value that is over 256 bytes or not "
               "UTF-8 becomes `(other)`. Once there are 1000 series, so do the values of any new "
               "series. `pipeline` becomes `exported_pipeline`.");
    spec.field("value", &metric_processor::amount, "A number. Only a gauge's may be negative.");
    spec.require("name", "is kept for eddy's own metrics", [](const metric_processor& self) {
      return !is_own_metric(metrics::exported_name(self.name));
    });
    spec.check("labels", &metric_processor::label_problem);
    spec.require("value", "this type needs a number", [](const metric_processor& self) {
      const auto text = self.amount.constant();
      return self.type == form::counter || !text || self.parse_amount(*text);
    });
    spec.example({.config = "{type: counter_by, name: items_sold, value: '${! this.count }'}",
                  .input = R"({"count":3})",
                  .output = R"({"count":3})"});
  }

  std::optional<std::string> label_problem() const {
    std::set<std::string> seen;
    for (const auto& label : labels) {
      const auto key = exported_label(label.first);
      if (key.starts_with("__") || (key == "le" && type == form::timing)) {
        return fmt::format("Prometheus keeps the label `{}` for itself", key);
      }
      if (!seen.insert(key).second) return fmt::format("two labels would be named `{}`", key);
    }
    return std::nullopt;
  }

  metrics::kind exported_type() const {
    if (type == form::timing) return metrics::kind::histogram;
    return type == form::gauge ? metrics::kind::gauge : metrics::kind::counter;
  }

  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override {
    const auto own = metrics::exported_name(name);
    for (const auto* node : found.nodes) {
      const auto* other = node->as<metric_processor>();
      if (other != nullptr &&
          metrics::clash({own, exported_type(), {}},
                         {metrics::exported_name(other->name), other->exported_type(), {}})) {
        return found.error(here, fmt::format("its name clashes with that of a metric of another "
                                             "type, at {}",
                                             node->id->path));
      }
    }
  }

  bool reads_body() const { return amount.reads_body() || fields::reads_body(labels); }
  plugin::body_use needs() const override { return plugin::reading_if(reads_body()); }

  void open(const plugin::host& here) override {
    const std::lock_guard lock{all->mutex};
    // Export the counter at 0 from the start, so that Prometheus sees its first increase.
    if (labels.empty() && type != form::gauge) series_for({}, here);
  }

  plugin::processor_traits traits() const override { return {.per_message = true}; }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    const auto& messages = job.messages;
    const auto record_one = [&](std::size_t i) {
      const auto recorded = record(messages, i, here);
      if (recorded) return;
      here.log(log::level::error, "cannot update a metric", messages[i].meta.origin(),
               {{"error", recorded.error().summary}});
    };
    auto recording = evaluation::evaluate_each(here.loop, job.origin.get(),
                                               evaluation::is_heavy(messages, reads_body()),
                                               messages.size(), record_one);
    co_return co_await recording;
  }

  result<double> parse_amount(std::string_view text) const {
    const auto number = number_from<double>(text);
    if (!number) return fail(fault::processing, "the value is not a number");
    if (*number < 0 && type != form::gauge) return fail(fault::processing, "the value is negative");
    return *number;
  }

  result<void> record(const batch& messages, std::size_t index, const plugin::host& here) const {
    result<double> number = 1;
    if (type != form::counter) {
      number = amount.evaluate(messages, index).and_then([this](const std::string& text) {
        return parse_amount(text);
      });
    }
    if (!number) return fail(number.error());
    std::vector<std::string> values;
    for (const auto& label : labels) {
      const auto text = label.second.evaluate(messages, index);
      if (!text) return fail(text.error());
      const bool fit = text->size() <= longest_label_value && is_utf8(*text);
      values.emplace_back(fit ? std::string_view{*text} : other_label_value);
    }
    const std::lock_guard lock{all->mutex};
    auto* series = series_for(std::move(values), here);
    if (series == nullptr) return fail(fault::processing, "a metric of another type has its name");
    constexpr double nanoseconds_per_second = 1e9;
    series->record(type == form::timing ? *number / nanoseconds_per_second : *number);
    return {};
  }

  metrics::custom_series* series_for(std::vector<std::string> values,
                                     const plugin::host& here) const {
    auto& known = all->by_values;
    if (known.size() >= max_metric_series && !known.contains(values)) {
      std::ranges::fill(values, other_label_value);
    }
    auto& series = known[values];
    if (!series) {
      std::map<std::string, std::string> named{{"label", here.self.label},
                                               {"path", "root." + here.self.path}};
      for (std::size_t i = 0; i < values.size(); ++i) {
        named[exported_label(labels[i].first)] = values[i];
      }
      series = here.pipeline.meters->add_custom(metrics::exported_name(name), exported_type(),
                                                {named.begin(), named.end()});
    }
    return series.get();
  }

  struct all_series {
    std::mutex mutex;
    std::map<std::vector<std::string>, std::shared_ptr<metrics::custom_series>> by_values;
  };
  std::shared_ptr<all_series> all = std::make_shared<all_series>();
};

}  // namespace

void add_metric(plugin::registry& registry) { registry.add<metric_processor>(); }

}  // namespace eddy::processors
