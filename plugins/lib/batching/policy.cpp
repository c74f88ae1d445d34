#include "plugins/lib/batching/policy.hpp"

#include "plugins/lib/batching/batch_stage.hpp"

namespace eddy::batching {

void batch_policy::describe(config::spec<batch_policy>& spec) {
  using self = batch_policy;
  spec.field("count", &self::count, "The number of messages that completes a batch. 0 is no limit.")
      .max(100'000);
  spec.field("byte_size", &self::byte_size, "The total size that completes a batch. 0 is no limit.")
      .bytes();
  spec.field("period", &self::period, "The longest that a batch's first message waits.")
      .min(duration{});
  spec.field("jitter", &self::jitter,
             "Lengthens each period at random, by up to this fraction of it.")
      .min(0)
      .max(100);
  spec.field("check", &self::check, "A query that is true for the last message of a batch.");
  spec.field("processors", &self::processors, "Processors to run on each complete batch.");
}

std::optional<plugin::output_plan> batch_policy::buffer_stage(const std::string& path) const {
  const bool gathers = count > 1 || byte_size != 0 || period > duration{} || !check.empty();
  if (!gathers && processors.empty()) return std::nullopt;
  auto policy = *this;
  if (!gathers) policy.count = 1;
  return plugin::plan_for<plugin::output>({.path = path}, batch_stage{std::move(policy)});
}

}  // namespace eddy::batching

namespace eddy::config {

// Declared as optional, because the member holds no `batch_policy` to read the defaults from.
value_type codec<batching::field>::type() {
  return codec<std::optional<batching::batch_policy>>::type();
}

bool codec<batching::field>::read(const node& source, batching::field& out, context& ctx) {
  batching::batch_policy policy;
  if (!config::read(source, policy, ctx)) return false;
  auto stage = policy.buffer_stage(ctx.path());
  if (stage) stage->source = std::make_shared<plugin::provenance>(flat_tree{source});
  out = batching::field{std::move(stage)};
  return true;
}

}  // namespace eddy::config
