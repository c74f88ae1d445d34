#include <map>

#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"

namespace eddy::processors {
namespace {

struct group_by_value final : plugin::processor {
  bloblang::interpolation key;

  static void describe(plugin::spec<group_by_value>& spec) {
    spec.name("group_by_value")
        .summary(
            "Splits a batch into one batch for each distinct value, in order of first appearance.");
    spec.field("value", &group_by_value::key,
               "The value to group by. Messages for which it fails are marked as errored, and form "
               "a separate batch.")
        .required();
    spec.example({.config = "{value: '${! this.city }'}",
                  .input = R"({"city":"Oslo"})",
                  .output = R"({"city":"Oslo"})"});
  }

  plugin::processor_traits traits() const override {
    return {.splits = true, .needs_whole_batch = true, .per_message = true};
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    const auto messages = std::exchange(job.messages, {});
    std::vector<batch> groups;
    std::map<std::optional<std::string>, std::size_t> numbers;
    const auto sort_one = [&](std::size_t i) {
      auto text = key.evaluate(messages, i);
      const auto [known, fresh] =
          numbers.try_emplace(text ? std::optional{std::move(*text)} : std::nullopt, groups.size());
      if (fresh) groups.emplace_back();
      auto& member = groups[known->second].emplace_back(messages[i]);
      if (!text) plugin::set_error(member, std::move(text.error()), here);
    };
    auto sorting = evaluation::evaluate_each(here.loop, job.origin.get(),
                                             evaluation::is_heavy(messages, key.reads_body()),
                                             messages.size(), sort_one);
    auto finished = co_await sorting;
    if (!finished) co_return finished;
    for (auto& one : groups) job.add_batch(std::move(one));
    co_return result<void>{};
  }
};

}  // namespace

void add_group_by_value(plugin::registry& registry) { registry.add<group_by_value>(); }

}  // namespace eddy::processors
