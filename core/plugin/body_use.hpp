#pragma once

#include <cstdint>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/message/delivery.hpp"

namespace eddy::plugin {

/// How much of a message's body a component needs. Its host prepares the body before each call.
enum class body_use : std::uint8_t {
  none,   ///< It ignores the body, or passes it on once. The body may still be streaming.
  whole,  ///< It may send the body more than once, so the whole body must be in memory.
  parts,  ///< It reads the body. As `whole`, and a multipart body is also split into a batch.
};

constexpr body_use reading_if(bool reads) { return reads ? body_use::parts : body_use::none; }

/// Returns true if `prepare` has nothing to do. Asking first saves starting a coroutine.
bool prepared(const batch& messages, body_use use);

/// Reads and splits bodies as `use` requires. A failure ends the delivery, since the body is lost.
future<result<void>> prepare(batch& messages, body_use use, scheduler& loop);

}  // namespace eddy::plugin
