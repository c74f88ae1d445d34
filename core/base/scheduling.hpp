#pragma once

#include <utility>

#include <pthread.h>
#include <sched.h>

namespace eddy {

/// Keeps the calling thread from interrupting a shard when it is woken. Where they share a core, it
/// then gets the shard's work as one batch, and not message by message.
inline void yield_to_shards() {
  thread_local bool yields = false;
  if (std::exchange(yields, true)) return;
  const sched_param unused{};
  pthread_setschedparam(pthread_self(), SCHED_BATCH, &unused);
}

}  // namespace eddy
