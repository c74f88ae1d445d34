#pragma once

#include "actors/correlator.hpp"
#include "core/runtime/dead_letter.hpp"

namespace eddy::actors {

/// Sends messages to the dead letters' actor. If even that refuses them, the pipeline ends.
inline future<void> set_aside(correlator& asked, caf::actor self, const caf::actor& box,
                              const delivery& job, const error& cause, const plugin::host& here) {
  auto asking = asked.ask(std::move(self), box, dead_letters(job, cause, here));
  const auto ended = co_await asking;
  if (ended.failure) here.pipeline.abort("a dead letter was refused: " + ended.failure->summary);
}

}  // namespace eddy::actors
