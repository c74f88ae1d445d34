#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"

namespace eddy::processors {
namespace {

struct split_batch final : plugin::processor {
  std::size_t size = 1;
  std::size_t byte_size = 0;

  static void describe(plugin::spec<split_batch>& spec) {
    spec.name("split").summary(
        "Splits a batch into smaller batches. To split one message into several, see `unarchive`.");
    spec.field("size", &split_batch::size, "The most messages in a batch. 0 is no limit.");
    spec.field("byte_size", &split_batch::byte_size,
               "The most bytes in a batch. A larger message is a batch of its own. 0 is no limit.")
        .bytes();
    spec.example({.config = "{size: 10}", .input = "hello", .output = "hello"});
  }

  plugin::processor_traits traits() const override { return {.splits = true, .per_message = true}; }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    co_await compute(here.loop, byte_size != 0 && heavy(job.messages), [&] { cut(job); });
    co_return result<void>{};
  }

  void cut(delivery& job) const {
    batch filling;
    std::size_t bytes = 0;
    for (auto& one : std::exchange(job.messages, {})) {
      const auto more = byte_size != 0 ? one.body()->bytes.size() : 0;
      if ((size != 0 && filling.size() == size) || bytes + more > byte_size) {
        job.add_batch(std::exchange(filling, {}));
        bytes = 0;
      }
      bytes += more;
      filling.push_back(std::move(one));
    }
    job.add_batch(std::move(filling));
  }
};

}  // namespace

void add_split(plugin::registry& registry) { registry.add<split_batch>(); }

}  // namespace eddy::processors
