#include "core/plugin/processor.hpp"
#include "core/plugin/processor_list.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"
#include "plugins/lib/evaluation/pieces.hpp"

namespace eddy::processors {
namespace {

struct message_group {
  bloblang::mapping check;
  plugin::processor_list processors;

  static void describe(config::spec<message_group>& spec) {
    spec.field("check", &message_group::check,
               "A query that returns true or false. If the query fails, the message is marked as "
               "errored and joins no group. With `error_handling.strategy: none`, the failure is "
               "logged and counts as false.")
        .required();
    spec.field("processors", &message_group::processors,
               "The processors to run on the group, as one batch.");
  }
};

struct group_by final : plugin::processor {
  std::vector<message_group> groups;

  static void describe(plugin::spec<group_by>& spec) {
    spec.name("group_by")
        .summary(
            "Splits a batch into one batch for each group. A message joins the first group whose "
            "check it passes. Messages that pass no check form the last batch.");
    spec.value(&group_by::groups, "The groups. Their batches are passed on in this order.");
    spec.example({.config = R"([{check: 'this.n > 9', processors: [{mapping: 'root = "many"'}]}])",
                  .input = R"({"n":12})",
                  .output = "many"});
  }

  plugin::processor_traits traits() const override {
    return {.splits = true, .needs_whole_batch = true, .per_message = true};
  }

  std::vector<plugin::nesting> nested() const override {
    std::vector<plugin::nesting> all;
    all.reserve(groups.size());
    for (const auto& one : groups) all.push_back({&one.processors});
    return all;
  }

  void open(const plugin::host& here) override {
    for (auto& one : groups) one.processors.open(here);
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    const auto messages = std::exchange(job.messages, {});
    std::vector<batch> members(groups.size() + 1);
    const auto sort_one = [&](std::size_t i) {
      auto number = group_of(messages, i, here);
      auto& member = members[number.value_or(groups.size())].emplace_back(messages[i]);
      if (!number) plugin::set_error(member, std::move(number.error()), here);
    };
    auto sorting = evaluation::evaluate_each(here.loop, job.origin.get(), heavy(messages),
                                             messages.size(), sort_one);
    auto finished = co_await sorting;
    if (!finished) co_return finished;

    evaluation::response_joiner responses{job};
    for (std::size_t number = 0; number < groups.size(); ++number) {
      delivery group{job.origin, std::move(members[number])};
      auto processed = co_await groups[number].processors.process(group);
      if (!processed) co_return processed;
      responses.take_from(group);
      for (auto& made : group.take_batches()) job.add_batch(std::move(made));
    }
    job.add_batch(std::move(members.back()));
    co_return result<void>{};
  }

  result<std::size_t> group_of(const batch& messages, std::size_t index,
                               const plugin::host& here) const {
    for (std::size_t number = 0; number < groups.size(); ++number) {
      const auto passed = evaluation::evaluate_check(groups[number].check, messages, index);
      if (passed.value_or(false)) return number;
      if (passed) continue;
      if (messages[index].meta.policy().reject_errored) return fail(passed.error());
      here.log(log::level::error, "a group's check failed", messages[index].meta.origin(),
               {{"group", std::to_string(number)}, {"error", passed.error().summary}});
    }
    return groups.size();
  }
};

}  // namespace

void add_group_by(plugin::registry& registry) { registry.add<group_by>(); }

}  // namespace eddy::processors
