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

/// A running pipeline: starts, stops and drains the actors of one config, on all shards. Use it on
/// the control shard, unless a method says otherwise.
class pipeline {
 public:
  /// Spawns the actors. `on_input_end` is called once all inputs have ended and their messages are
  /// delivered.
  pipeline(runtime& shards, plugin::pipeline_plan plan,
           const std::shared_ptr<const plugin::pipeline_context>& context,
           std::function<void()> on_input_end);
  pipeline(const pipeline&) = delete;
  pipeline& operator=(const pipeline&) = delete;
  /// Ends the actors. Call it only once `drained` is true.
  ~pipeline();

  /// Whether every plugin that has an actor has been opened.
  bool opened() const;

  /// Why requests cannot succeed now, if they cannot. Safe from any thread.
  std::optional<error> refusal() const;
  std::optional<error> input_failure() const { return plan_.input_failure(); }
  std::optional<error> unready() const { return plan_.unready(); }
  bool fully_connected() const { return plan_.fully_connected(); }

  /// Whether the pipeline stores messages, so that its work can outlast the process.
  bool has_backlog() const;

  /// Starts the inputs and the backlogs. After `stop_sources`, it starts only the backlogs.
  void start_sources();
  /// Stops the inputs, which finish what they have read. A backlog goes on until it is empty, or
  /// until another pipeline takes it over.
  void stop_sources();
  /// Stops the backlogs too, for a shutdown. What is on disk stays there.
  void stop_backlogs();
  bool sources_finished() const { return running_sources_ == 0; }

  /// Whether the pipeline is empty and nothing can enter it. Call it repeatedly: each call tells
  /// the next backlog to end, once nothing feeds that backlog.
  bool drained();

  graph& actors() { return *graph_; }

 private:
  void check_input_end();
  void end_next_backlog();

  plugin::pipeline_plan plan_;
  std::function<void()> on_input_end_;
  std::unique_ptr<graph> graph_;
  std::size_t running_sources_ = 0;
  /// Indexes into `graph::backlogs`.
  std::set<std::size_t> running_backlogs_;
  bool stopping_ = false;
};

}  // namespace eddy::actors
