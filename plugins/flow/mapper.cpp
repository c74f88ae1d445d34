#include "plugins/flow/mapper.hpp"

#include "plugins/flow/evaluate.hpp"

namespace eddy::flow {

future<result<void>> mapper::process(delivery& job, const plugin::host& here) {
  auto& messages = job.messages;
  batch kept;
  kept.reserve(messages.size());
  const auto map_one = [&](std::size_t i, bool on_shard) {
    auto attempt = try_mapping(program, messages, i, in_place ? &messages[i] : nullptr, on_shard);
    if (!attempt) return false;
    auto& made = *attempt;
    if (in_place && !program.reads_body()) refuse_if_lost(made, messages[i]);
    if (!made) {
      plugin::flag(kept.emplace_back(messages[i]), std::move(made.error()), here);
    } else if (*made) {
      kept.push_back(std::move(**made));
    }
    return true;
  };
  auto mapping =
      attempt_each(here.loop, is_heavy(messages, reads_body()), messages.size(), map_one);
  co_await mapping;
  messages = std::move(kept);
  co_return result<void>{};
}

}  // namespace eddy::flow
