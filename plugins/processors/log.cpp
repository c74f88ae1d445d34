#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"
#include "plugins/lib/fields/interpolated.hpp"
#include "plugins/lib/fields/log_levels.hpp"

namespace eddy::processors {
namespace {

struct log_line final : plugin::processor {
  log::level severity = log::level::info;
  bloblang::interpolation text;
  fields::interpolated_map fields;
  bloblang::mapping fields_mapping;

  static void describe(plugin::spec<log_line>& spec) {
    spec.name("log").summary("Logs a line for each message, and leaves the message as it is.");
    spec.field("level", &log_line::severity, "TRACE, DEBUG, INFO, WARN, ERROR or FATAL.");
    spec.field("message", &log_line::text, "The line's text.");
    spec.field("fields", &log_line::fields, "Extra fields for the line.");
    spec.field("fields_mapping", &log_line::fields_mapping,
               "A mapping that builds an object of extra fields.");
    spec.example({.config = "{message: 'order ${! this.id }'}",
                  .input = R"({"id":7})",
                  .output = R"({"id":7})"});
  }

  plugin::body_use needs() const override {
    return plugin::reading_if(text.reads_body() || fields::reads_body(fields) ||
                              fields_mapping.reads_body());
  }

  plugin::processor_traits traits() const override { return {.per_message = true}; }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    const auto& messages = job.messages;
    if (!log::enabled(severity)) co_return result<void>{};
    const auto write_one = [&](std::size_t i) {
      const auto written = write(messages, i, here);
      if (written) return;
      here.log(log::level::error, "cannot build a log line", messages[i].meta.origin(),
               {{"error", written.error().summary}});
    };
    const bool large = evaluation::is_heavy(messages, needs() != plugin::body_use::none);
    auto writing =
        evaluation::evaluate_each(here.loop, job.origin.get(), large, messages.size(), write_one);
    co_return co_await writing;
  }

  result<void> write(const batch& messages, std::size_t index, const plugin::host& here) const {
    const auto line = text.evaluate(messages, index);
    if (!line) return fail(line.error());
    named_values keys;
    for (const auto& [key, pattern] : fields) {
      auto content = pattern.evaluate(messages, index);
      if (!content) return fail(content.error());
      keys.emplace_back(key, std::move(*content));
    }
    if (!fields_mapping.empty()) {
      const auto object = fields_mapping.query(messages, index);
      if (!object) return fail(object.error());
      if (!object->is_object()) return fail(fault::processing, "fields_mapping gave no object");
      for (const auto& member : object->members()) {
        keys.emplace_back(member.key(), to_text(member.content));
      }
    }
    here.log(severity, *line, messages[index].meta.origin(), std::move(keys));
    return {};
  }
};

}  // namespace

void add_log(plugin::registry& registry) { registry.add<log_line>(); }

}  // namespace eddy::processors
