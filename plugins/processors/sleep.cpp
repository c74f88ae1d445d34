#include <algorithm>

#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"
#include "plugins/lib/evaluation/pacing.hpp"

namespace eddy::processors {
namespace {

struct sleep_processor final : plugin::processor {
  bloblang::interpolation length;

  static void describe(plugin::spec<sleep_processor>& spec) {
    spec.name("sleep").summary(
        "Delays a batch by a duration for each of its messages. Other requests are not delayed.");
    spec.field("duration", &sleep_processor::length,
               "The delay, such as `250ms`. If a message gives no valid duration, an error is "
               "logged and it adds no delay.")
        .required();
    spec.require("duration", evaluation::duration_expected, [](const sleep_processor& self) {
      return evaluation::may_be_duration(self.length);
    });
    spec.example({.config = "{duration: 1ms}", .input = "hello", .output = "hello"});
  }

  plugin::body_use needs() const override { return plugin::reading_if(length.reads_body()); }

  plugin::processor_traits traits() const override { return {.waits = true, .per_message = true}; }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    const auto& messages = job.messages;
    duration total{};
    const auto add_one = [&](std::size_t i) {
      const auto span = evaluation::duration_of(length, messages, i);
      if (span) {
        total += std::clamp(span->value_or(duration{}), duration{}, duration::max() - total);
      } else {
        here.log(log::level::error, "cannot tell how long to sleep", job.origin.get(),
                 {{"error", span.error().summary}});
      }
    };
    auto adding = evaluation::evaluate_each(here.loop, job.origin.get(),
                                            evaluation::is_heavy(messages, length.reads_body()),
                                            messages.size(), add_one);
    auto finished = co_await adding;
    if (!finished) co_return finished;
    if (total == duration{}) co_return result<void>{};
    co_return co_await pause(here.loop, total, *job.origin);
  }
};

}  // namespace

void add_sleep(plugin::registry& registry) { registry.add<sleep_processor>(); }

}  // namespace eddy::processors
