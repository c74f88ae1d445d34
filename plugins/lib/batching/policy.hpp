#pragma once

#include <cstddef>
#include <optional>

#include "bloblang/config.hpp"
#include "core/config/spec.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::batching {

/// When a batch is complete. The first condition that is met ends it.
struct batch_policy {
  std::size_t count = 0;
  std::size_t byte_size = 0;
  std::optional<duration> period;
  double jitter = 0;
  bloblang::mapping check;
  std::vector<plugin::processor_plan> processors;

  static void describe(config::spec<batch_policy>& spec);

  /// The relay that applies this policy, which was written at `path`. Nothing if it has no effect.
  std::optional<plugin::output_plan> buffer_stage(const std::string& path) const;
};

/// A `batching` field. Its component returns `plan()` from `batcher`.
struct field {
  static constexpr const char* doc = "Gathers messages into [batches](batching.md).";

  std::optional<plugin::output_plan> buffer_stage;

  const plugin::output_plan* plan() const { return buffer_stage ? &*buffer_stage : nullptr; }
};

}  // namespace eddy::batching

template <>
struct eddy::config::codec<eddy::batching::field> {
  static value_type type();
  static bool read(const node& source, batching::field& out, context& ctx);
};
