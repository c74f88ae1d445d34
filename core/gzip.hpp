#pragma once

#include <string_view>

#include "core/error.hpp"
#include "core/payload.hpp"

namespace eddy {

/// Appends what `compressed` stands for to `out`, whose limits stop a body that keeps expanding.
result<void> gunzip(std::string_view compressed, payload_builder& out);

}  // namespace eddy
