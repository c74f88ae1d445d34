#include "plugins/lib/evaluation/mapper.hpp"

#include "plugins/lib/evaluation/evaluate.hpp"
#include "plugins/lib/evaluation/size_budget.hpp"

namespace eddy::evaluation {

future<result<void>> mapper::process(delivery& job, const plugin::host& here) {
  auto& messages = job.messages;
  batch kept;
  kept.reserve(messages.size());
  size_budget budget{messages};
  const auto map_one = [&](std::size_t i, bool on_shard) {
    if (budget.exceeded()) return true;
    auto attempt = try_mapping(program, messages, i, in_place ? &messages[i] : nullptr, on_shard);
    if (!attempt) return false;
    auto& made = *attempt;
    if (in_place && !program.reads_body()) fail_if_body_lost(made, messages[i]);
    if (!made) {
      plugin::set_error(kept.emplace_back(messages[i]), std::move(made.error()), here);
    } else if (*made) {
      budget.add(**made);
      kept.push_back(std::move(**made));
    }
    return true;
  };
  auto mapping = attempt_each(here.loop, job.origin.get(), is_heavy(messages, reads_body()),
                              messages.size(), map_one);
  auto finished = co_await mapping;
  if (!finished) co_return finished;
  if (budget.exceeded()) co_return fail(budget.refusal());
  messages = std::move(kept);
  co_return result<void>{};
}

}  // namespace eddy::evaluation
