#include <algorithm>

#include "core/plugin/processor.hpp"
#include "core/plugin/processor_list.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/pieces.hpp"

namespace eddy::processors {
namespace {

struct catch_errors final : plugin::processor {
  plugin::processor_list handlers;

  static void describe(plugin::spec<catch_errors>& spec) {
    spec.name("catch").summary(
        "Runs processors on flagged messages only, then clears the flag. If one of these fails "
        "too, its own flag stays, so that the message is not passed off as handled.");
    spec.value(&catch_errors::handlers, "They can read the failure with `error()`.");
    spec.example({.config = R"([{mapping: 'root.failed = error()'}])",
                  .input = "not flagged",
                  .output = "not flagged"});
  }

  plugin::body_use needs() const override { return plugin::body_use::none; }
  plugin::processor_traits traits() const override { return {.resumes = true}; }
  std::vector<plugin::nesting> nested() const override { return {{&handlers}}; }
  void open(const plugin::host& here) override { handlers.open(here); }

  future<result<void>> resume(delivery& job, const plugin::host& here) override {
    return process(job, here);
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    const auto* resume_after = std::exchange(job.resume_after, nullptr);
    const auto is_sound = [](const message& one) { return !one.error; };
    if (resume_after == nullptr && std::ranges::all_of(job.messages, is_sound)) {
      co_return result<void>{};
    }
    const auto work = [this, resume_after](delivery& one) { return handle(one, resume_after); };
    auto handling = evaluation::each_alone(job, here.loop, work);
    co_return co_await handling;
  }

  future<result<void>> handle(delivery& one, const plugin::processor* resume_after) const {
    const auto caught = one.messages.front().error;
    if (!caught && resume_after == nullptr) co_return result<void>{};
    // What the handlers make of it is deliberate, even a response set before the flag is cleared.
    one.messages.front().error_routed = true;
    one.resume_after = resume_after;
    auto handled = co_await handlers.process(one);
    one.flatten();
    for (auto& made : one.messages) {
      if (made.error == caught || !made.meta.policy().reject_errored) made.error.reset();
    }
    co_return handled;
  }
};

}  // namespace

void add_catch(plugin::registry& registry) { registry.add<catch_errors>(); }

}  // namespace eddy::processors
