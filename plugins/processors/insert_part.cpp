#include <algorithm>

#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"

namespace eddy::processors {
namespace {

struct insert_part final : plugin::processor {
  std::int64_t index = -1;
  bloblang::interpolation content;

  static void describe(plugin::spec<insert_part>& spec) {
    spec.name("insert_part")
        .summary("Adds a message to a batch. It gets the metadata of the batch's first message.");
    spec.field("index", &insert_part::index,
               "The new message's position. 0 is first, -1 last, and -2 before the last.");
    spec.field("content", &insert_part::content,
               "The new message's body, evaluated on the first message. If that fails, the whole "
               "batch is marked as errored.");
  }

  plugin::processor_traits traits() const override {
    return {.splits = true, .needs_whole_batch = true};
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    auto& messages = job.messages;
    result<std::string> body;
    const auto write = [&](std::size_t first) { body = content.evaluate(messages, first); };
    auto writing =
        evaluation::evaluate_each(here.loop, content.reads_body() && heavy(messages), 1, write);
    co_await writing;
    if (!body) {
      for (auto& one : messages) plugin::set_error(one, body.error(), here);
      co_return result<void>{};
    }
    auto added = messages.front();
    added.set_bytes(std::move(*body));
    added.part_headers.reset();
    const std::int64_t size = std::ssize(messages);
    const auto place = std::clamp<std::int64_t>(index < 0 ? index + size + 1 : index, 0, size);
    messages.insert(messages.begin() + place, std::move(added));
    co_return result<void>{};
  }
};

}  // namespace

void add_insert_part(plugin::registry& registry) { registry.add<insert_part>(); }

}  // namespace eddy::processors
