#pragma once

#include "core/message/delivery.hpp"
#include "core/plugin/host.hpp"

namespace eddy {

/// Logs the failure, and returns a delivery with one JSON dead-letter record for each message. A
/// record holds the message as the component at `here` received it, without credentials.
delivery dead_letters(const delivery& undeliverable, const error& cause, const plugin::host& here);

}  // namespace eddy
