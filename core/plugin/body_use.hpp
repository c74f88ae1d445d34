#pragma once

#include <cstdint>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/message/delivery.hpp"

namespace eddy::plugin {

/// How much of a body a component needs. Its host sees to that before calling it.
enum class body_use : std::uint8_t {
  none,   ///< It reads none, or passes it on once. The body may still be arriving.
  whole,  ///< It may send it more than once, so all of it must be in memory.
  parts,  ///< It reads it, so a multipart request becomes a batch as well.
};

constexpr body_use reading_if(bool reads) { return reads ? body_use::parts : body_use::none; }

/// Whether `prepare` has nothing to do, which spares its cost.
bool prepared(const batch& messages, body_use use);

/// A failure here ends the delivery: there is no body left to go on with.
future<result<void>> prepare(batch& messages, body_use use, scheduler& loop);

}  // namespace eddy::plugin
