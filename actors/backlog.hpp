#pragma once

#include <functional>
#include <memory>

#include "actors/source_actor.hpp"

namespace eddy::actors {

/// Runs the source that reads a component's stored messages back. The source is opened at once, but
/// gets its actor only when it has something to read. An empty backlog thus needs no actor, and
/// none for the components that it feeds.
///
/// Each method only queues its work for the source's shard.
class backlog {
 public:
  /// `owner` names the source, and must stay valid until `stop`. `link` is called on the source's
  /// shard when the actor is spawned. `on_finished` is as in `source_links`, and is also called for
  /// a source that ends without an actor.
  backlog(placement where, const plugin::identity& owner, const plugin::input_plan& plan,
          std::function<source_links()> link, std::function<void()> on_finished);

  void start_reading() const;
  /// Takes no more from the store, and finishes what has been read.
  void drain() const;
  /// Nothing more will be stored. `retired` is false if the pipeline's input has simply ended.
  void end_when_empty(bool retired) const;
  /// Ends a backlog that has finished or never started. No other call may follow.
  void stop();

 private:
  class state;

  template <class Function>
  void post(Function task) const;

  std::shared_ptr<state> state_;
};

}  // namespace eddy::actors
