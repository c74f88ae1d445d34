#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"

namespace eddy::processors {
namespace {

struct select_parts final : plugin::processor {
  std::vector<std::int64_t> parts;

  static void describe(plugin::spec<select_parts>& spec) {
    spec.name("select_parts")
        .summary("Keeps some messages of a batch, and drops the others unless they are errored.");
    spec.field("parts", &select_parts::parts,
               "The indexes of the messages to keep, in the order wanted. 0 is the first and -1 "
               "the last. Indexes outside the batch are ignored.");
    spec.example({.config = "{parts: [-1, 5]}", .input = "last", .output = "last"});
  }

  plugin::processor_traits traits() const override {
    return {.splits = parts.size() > 1, .needs_whole_batch = true};
  }

  future<result<void>> process(delivery& job, const plugin::host& /*here*/) override {
    auto all = std::exchange(job.messages, {});
    std::vector<bool> selected(all.size());
    for (const auto written : parts) {
      const auto index = written < 0 ? written + std::ssize(all) : written;
      if (index < 0 || index >= std::ssize(all)) continue;
      job.messages.push_back(all[static_cast<std::size_t>(index)]);
      selected[static_cast<std::size_t>(index)] = true;
    }
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!selected[i] && has_unhandled_error(all[i])) job.messages.push_back(std::move(all[i]));
    }
    co_return result<void>{};
  }
};

}  // namespace

void add_select_parts(plugin::registry& registry) { registry.add<select_parts>(); }

}  // namespace eddy::processors
