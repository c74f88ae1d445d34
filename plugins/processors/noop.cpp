#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"

namespace eddy::processors {
namespace {

struct noop final : plugin::processor {
  static void describe(plugin::spec<noop>& spec) {
    spec.name("noop").summary("Passes each message on as it is.");
    spec.example({.config = "{}", .input = "hello", .output = "hello"});
  }

  plugin::body_use needs() const override { return plugin::body_use::none; }

  plugin::processor_traits traits() const override { return {.per_message = true}; }

  future<result<void>> process(delivery& /*job*/, const plugin::host& /*here*/) override {
    co_return result<void>{};
  }
};

}  // namespace

void add_noop(plugin::registry& registry) { registry.add<noop>(); }

}  // namespace eddy::processors
