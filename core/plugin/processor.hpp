#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/delivery.hpp"
#include "core/future.hpp"
#include "core/plugin/body_use.hpp"
#include "core/plugin/host.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::plugin {

class processor {
 public:
  using kind = processor;
  static constexpr std::string_view kind_name = "processor";

  virtual ~processor() = default;

  virtual body_use needs() const { return body_use::parts; }

  /// Whether it may set the caller's response.
  virtual bool responds() const { return false; }

  /// Called on the shard that this copy will run on. It is destroyed there too.
  virtual void open(const host& /*here*/) {}

  /// Changes `job` in place, and may wait while others are processed.
  ///
  /// A message that cannot be processed is flagged and travels on. An error in the result is for
  /// when the delivery itself cannot go on.
  virtual future<result<void>> process(delivery& job, const host& here) = 0;
};

/// Marks `failed` so that outputs refuse it until it is caught, and logs why.
void flag(message& failed, error cause, const host& here);

/// One running copy of a processor. It readies bodies for it, and contains its exceptions.
class hosted_processor {
 public:
  hosted_processor(const processor_plan& plan, scheduler& loop, const pipeline_context& pipeline);

  future<result<void>> process(delivery& job);

 private:
  host host_;
  std::unique_ptr<processor> plugin_;
  body_use needs_;
  metrics::meter received_;
  metrics::meter sent_;
  metrics::meter errors_;
  metrics::meter latency_;
};

/// Processors nested in another one, which run in turn inside its actor.
struct processor_list {
  std::vector<processor_plan> plans;
  std::vector<std::shared_ptr<hosted_processor>> running;

  bool responds() const;
  void open(const host& parent);
  future<result<void>> process(delivery& job) const;
};

bool any_responds(std::span<const processor_plan> plans);

}  // namespace eddy::plugin

namespace eddy::config {

template <>
struct codec<plugin::processor_list> {
  static value_type type();
  static bool read(const node& source, plugin::processor_list& out, context& ctx);
};

}  // namespace eddy::config
