#pragma once

#include <string_view>

#include "core/error.hpp"
#include "core/message.hpp"

namespace eddy {

/// The JSON record of a message that can never be delivered, as its input gave it.
message dead_letter(const message& undeliverable, const error& cause, std::string_view pipeline);

}  // namespace eddy
