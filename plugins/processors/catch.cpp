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
        "Runs processors on errored messages only, and then clears the error. If one of these "
        "processors fails, its own error stays on the message.");
    spec.value(&catch_errors::handlers, "The processors. They can read the error with `error()`.");
    spec.example({.config = R"([{mapping: 'root.failed = error()'}])",
                  .input = "no error",
                  .output = "no error"});
  }

  plugin::body_use needs() const override { return plugin::body_use::none; }
  plugin::processor_traits traits() const override {
    return {.resumes = true, .per_message = true};
  }
  std::vector<plugin::nesting> nested() const override { return {{&handlers}}; }
  void open(const plugin::host& here) override { handlers.open(here); }

  future<result<void>> resume(delivery& job, const plugin::host& here) override {
    return process(job, here);
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    const auto* resume_after = std::exchange(job.resume_after, nullptr);
    const auto has_no_error = [](const message& one) { return !one.error; };
    if (resume_after == nullptr && std::ranges::all_of(job.messages, has_no_error)) {
      co_return result<void>{};
    }
    const auto work = [this, resume_after](delivery& one) { return handle(one, resume_after); };
    auto handling = evaluation::process_individually(job, here.loop, work);
    co_return co_await handling;
  }

  future<result<void>> handle(delivery& one, const plugin::processor* resume_after) const {
    const auto caught = one.messages.front().error;
    if (!caught && resume_after == nullptr) co_return result<void>{};
    // Mark the error as handled now, so that a response set by a handler is not rejected.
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
