#include <functional>

#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"

namespace eddy::processors {
namespace {

struct bounds_check final : plugin::processor {
  std::size_t max_part_size = std::size_t{1} << 30U;
  std::size_t min_part_size = 1;
  std::size_t max_parts = 100;
  std::size_t min_parts = 1;

  static void describe(plugin::spec<bounds_check>& spec) {
    spec.name("bounds_check")
        .summary(
            "Drops a whole batch if the batch, or one of its messages, is too large or too small. "
            "A dropped batch counts as delivered, as with `deleted()`. Errored messages are not "
            "dropped.");
    spec.field("max_part_size", &bounds_check::max_part_size, "The largest message.").bytes();
    spec.field("min_part_size", &bounds_check::min_part_size, "The smallest message.").bytes();
    spec.field("max_parts", &bounds_check::max_parts, "The most messages.");
    spec.field("min_parts", &bounds_check::min_parts, "The fewest messages.");
    spec.require("min_part_size", "is above max_part_size, so every message would be dropped",
                 [](const bounds_check& self) { return self.min_part_size <= self.max_part_size; });
    spec.require("min_parts", "is above max_parts, so every message would be dropped",
                 [](const bounds_check& self) { return self.min_parts <= self.max_parts; });
    spec.example({.config = "{max_part_size: 1KiB}", .input = "hello", .output = "hello"});
  }

  plugin::processor_traits traits() const override { return {.needs_whole_batch = true}; }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    auto& messages = job.messages;
    const bool fitting =
        co_await compute(here.loop, heavy(messages), [&] { return fits(messages, here); });
    if (!fitting) {
      here.log(log::level::debug, "dropped a batch that is out of bounds", job.origin.get());
      std::erase_if(messages, std::not_fn(has_unhandled_error));
    }
    co_return result<void>{};
  }

  bool fits(batch& messages, const plugin::host& here) const {
    bool fitting = messages.size() >= min_parts && messages.size() <= max_parts;
    for (auto& one : messages) {
      if (const auto content = one.content()) {
        fitting &= content->size() >= min_part_size && content->size() <= max_part_size;
      } else if (!one.error) {
        plugin::set_error(one, content.error(), here);
      }
    }
    return fitting;
  }
};

}  // namespace

void add_bounds_check(plugin::registry& registry) { registry.add<bounds_check>(); }

}  // namespace eddy::processors
