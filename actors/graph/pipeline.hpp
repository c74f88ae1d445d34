#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "actors/runtime/runtime.hpp"
#include "core/base/error.hpp"
#include "core/runtime/pipeline_plan.hpp"

namespace eddy::actors {

struct graph;

/// The actors of one config, on all shards. Used on the control shard, unless it says otherwise.
class pipeline {
 public:
  /// Spawns the actors. `on_input_end` is called if all inputs end and their messages are through.
  pipeline(runtime& shards, plugin::pipeline_plan plan,
           const std::shared_ptr<const plugin::pipeline_context>& context,
           std::function<void()> on_input_end);
  pipeline(const pipeline&) = delete;
  pipeline& operator=(const pipeline&) = delete;
  /// Ends the actors. It must be `drained`.
  ~pipeline();

  /// Whether every plugin has been opened.
  bool opened() const;

  /// Why requests cannot succeed now, if so. Safe from any thread.
  std::optional<error> refusal() const;
  bool fully_connected() const { return plan_.fully_connected(); }

  /// Whether it stores messages, so that its work can outlast the process.
  bool has_backlog() const;

  /// Starts the backlogs too, even after `stop_sources`.
  void start_sources();
  /// They finish what they have read. A backlog goes on until it is empty, or another pipeline
  /// takes it over.
  void stop_sources();
  /// For when the process ends: what is on disk stays there.
  void stop_backlogs();
  bool sources_finished() const { return running_sources_ == 0; }

  /// Whether no message is in it, and none can enter. Ask until it is so: that ends the backlogs
  /// in turn, once nothing feeds them.
  bool drained();

  graph& actors() { return *graph_; }

 private:
  void note_progress();
  void end_next_backlog();

  plugin::pipeline_plan plan_;
  std::function<void()> on_input_end_;
  std::unique_ptr<graph> graph_;
  std::size_t running_sources_ = 0;
  /// By their place in the graph.
  std::set<std::size_t> running_backlogs_;
  bool stopping_ = false;
};

}  // namespace eddy::actors
