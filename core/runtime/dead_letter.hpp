#pragma once

#include "core/message/delivery.hpp"
#include "core/plugin/host.hpp"

namespace eddy {

/// A JSON record for each message that the component at `here` can never deliver, as it got them.
delivery dead_letters(const delivery& undeliverable, const error& cause, const plugin::host& here);

}  // namespace eddy
