#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"

namespace eddy::processors {
namespace {

struct sync_response final : plugin::processor {
  static void describe(plugin::spec<sync_response>& spec) {
    spec.name("sync_response")
        .summary(
            "Makes the message, as it is now, the caller's response. Processing continues, and the "
            "response is sent once every output has acknowledged.");
    spec.example({.config = "{}", .input = "hello", .output = "hello"});
  }

  bool responds() const override { return true; }

  plugin::processor_traits traits() const override { return {.per_message = true}; }

  future<result<void>> process(delivery& job, const plugin::host& /*here*/) override {
    if (job.origin->wants_response()) job.answer = response{job.messages};
    co_return result<void>{};
  }
};

}  // namespace

void add_sync_response(plugin::registry& registry) { registry.add<sync_response>(); }

}  // namespace eddy::processors
