#pragma once

#include <cstddef>
#include <memory>

#include "net/loop/event_loop.hpp"

namespace eddy::actors {

class shard;

/// The process's shards, and their thread pools.
///
/// The first shard runs on the thread that calls `run`. It is the control shard: it also accepts
/// connections and manages pipelines.
class runtime {
 public:
  explicit runtime(std::size_t shard_count);
  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;
  /// Every actor must have ended.
  ~runtime();

  /// Returns after `stop`.
  void run();
  void stop();

  std::size_t size() const;
  shard& operator[](std::size_t index);
  net::event_loop& control();

  std::size_t living_actors() const;

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace eddy::actors
