#pragma once

#include "actors/correlator.hpp"
#include "core/runtime/dead_letter.hpp"

namespace eddy::actors {

/// Sends undeliverable messages to `sink`, the actor of the dead-letter output. If that output
/// fails too, the pipeline is aborted, since the messages would otherwise be lost.
inline future<void> set_aside(correlator& deliveries, const caf::actor& sink, const delivery& job,
                              const error& cause, const plugin::host& here,
                              const plugin::branch_list& branches = {}) {
  auto sent = deliveries.send(sink, dead_letters(job, cause, here, branches));
  const auto ended = co_await sent.ended;
  if (ended.failure) here.pipeline.abort("a dead letter was refused: " + ended.failure->summary);
}

}  // namespace eddy::actors
