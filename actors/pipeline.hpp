#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "actors/runtime.hpp"
#include "core/error.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::actors {

struct graph;

struct blueprint {
  plugin::input_plan input;
  std::vector<plugin::processor_plan> processors;
  plugin::output_plan output;
  plugin::output_plan dead_letters;
};

/// The actors of one config, on all shards. Used on the control shard, unless it says otherwise.
class pipeline {
 public:
  /// Spawns the actors. `on_input_end` is called if all inputs end and their messages are through.
  pipeline(runtime& shards, blueprint plan,
           const std::shared_ptr<const plugin::pipeline_context>& context,
           std::function<void()> on_input_end);
  pipeline(const pipeline&) = delete;
  pipeline& operator=(const pipeline&) = delete;
  /// Ends the actors. It must be `idle`.
  ~pipeline();

  /// Whether every plugin has been opened.
  bool opened() const;

  /// Why requests cannot succeed now, if so. Safe from any thread.
  std::optional<error> refusal() const;

  void start_sources();
  /// They finish what they have read.
  void stop_sources();
  bool sources_finished() const { return running_sources_ == 0; }

  /// Whether no message is in it, and none can enter.
  bool idle() const;

  graph& actors() { return *graph_; }

 private:
  blueprint plan_;
  std::unique_ptr<graph> graph_;
  std::size_t running_sources_ = 0;
  bool stopping_ = false;
};

}  // namespace eddy::actors
