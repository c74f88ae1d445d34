#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/wrappers/recovery.hpp"

namespace eddy::outputs {
namespace {

struct retry final : plugin::output, wrappers::retry_rules {
  plugin::output_plan child;

  static void describe(plugin::spec<retry>& spec) {
    spec.name("retry").summary(
        "Sends a message to an output again after a temporary failure, even a POST that may have "
        "arrived. It never retries a permanent failure, such as a 400, and passes on any proxied "
        "response except 429 and 5xx. It stops when the caller disconnects or the next wait would "
        "pass the deadline, and the caller then gets the last upstream response. Bodies are held "
        "in memory.");
    spec.field(
            "output", &retry::child,
            "The output. While a caller waits, a retry repeats all of it, so put `retry` inside a "
            "`fan_out` to avoid repeating the branches that succeeded.")
        .required();
    spec.field("max_retries", &retry::max_retries,
               "The most attempts after the first. 0 is no limit. If no caller is waiting, a "
               "message that uses them up starts over, unless an enclosing `fallback` or `drop_on` "
               "handles the failure.");
    spec.field("backoff", &retry::backoff, "The waits between attempts.");
  }

  plugin::output_traits traits() const override {
    return {.needs = plugin::body_use::whole,
            .buffers_to_resend = true,
            .ordered_window = plugin::narrowest_window(children()),
            .resends = true};
  }

  std::vector<const plugin::output_plan*> children() const override { return {&child}; }

  std::optional<error> refusal(const batch* messages) const override {
    return plugin::refusal(child, messages);
  }

  void post_parse(const plugin::parse_state& /*whole*/) {
    // A retry repeats a child's processors, which the hosts below would not.
    if (endless() && !plugin::has_processors(child)) {
      delegated_gaps = std::make_shared<const eddy::backoff>(backoff.gaps());
    }
  }

  void open(const plugin::output_host& here) override { retries = here.meter(output_retries); }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    // The hosts below retry without end too, and know more: they probe a destination that is down,
    // and repeat only what failed.
    if (delegated_gaps && host_retries(job)) {
      job.terms.gaps = delegated_gaps.get();
      return here.children.send(0, std::move(job));
    }
    return send(0, child, std::move(job), here, retries);
  }

  std::shared_ptr<const eddy::backoff> delegated_gaps;
  metrics::meter retries;
};

}  // namespace

void add_retry(plugin::registry& registry) { registry.add<retry>(); }

}  // namespace eddy::outputs
