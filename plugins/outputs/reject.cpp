#include "bloblang/config.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"

namespace eddy::outputs {
namespace {

/// Fails every delivery with a permanent error.
struct reject final : plugin::output {
  bloblang::interpolation reason;

  static void describe(plugin::spec<reject>& spec) {
    spec.name("reject").summary(
        "Fails every message permanently. A caller gets 502. If no caller is waiting, the message "
        "goes to the dead letters.");
    spec.value(&reject::reason, "The reason, for the log and the dead letter.").required();
  }

  plugin::output_traits traits() const override {
    return {.needs = plugin::reading_if(reason.reads_body())};
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    // `compute` moves the interpolation to a worker thread if it has to read a heavy body.
    auto text = co_await compute(here.loop, reason.reads_body() && heavy(job.messages),
                                 [&] { return reason.evaluate(job.messages, 0); });
    const auto cause = text ? error{fault::refused, std::move(*text)} : text.error();
    co_return outcome::of_each({job.messages.size(), std::make_shared<error>(cause)});
  }
};

}  // namespace

void add_reject(plugin::registry& registry) { registry.add<reject>(); }

}  // namespace eddy::outputs
