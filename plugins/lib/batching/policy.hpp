#pragma once

#include <cstddef>
#include <optional>

#include "bloblang/config.hpp"
#include "core/config/spec.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::batching {

/// The conditions that complete a batch. The first one to be met ends the batch.
struct batch_policy {
  std::size_t count = 0;
  std::size_t byte_size = 0;
  std::optional<duration> period;
  double jitter = 0;
  bloblang::mapping check;
  std::vector<plugin::processor_plan> processors;

  static void describe(config::spec<batch_policy>& spec);

  /// Returns the buffer stage that applies this policy, or nothing if the policy has no effect.
  /// `path` is the policy's place in the config.
  std::optional<plugin::output_plan> buffer_stage(const std::string& path) const;
};

/// A `batching` field. The component that has it returns `plan()` from `batcher`.
struct field {
  static constexpr const char* doc = "Gathers messages into [batches](batching.md).";

  field() = default;
  explicit field(std::optional<plugin::output_plan> stage) {
    if (stage) buffer_stage = std::make_shared<const plugin::output_plan>(std::move(*stage));
  }

  /// Null for the many components that do not batch.
  std::shared_ptr<const plugin::output_plan> buffer_stage;

  const plugin::output_plan* plan() const { return buffer_stage.get(); }
};

}  // namespace eddy::batching

template <>
struct eddy::config::codec<eddy::batching::field> {
  static value_type type();
  static bool read(const node& source, batching::field& out, context& ctx);
};
