#pragma once

#include "core/message/owned_keys.hpp"
#include "core/plugin/lint.hpp"

namespace eddy::app {

/// The keys that a pipeline's components set. Warns where one of them is read as if it were the
/// caller's.
owned_keys keys_owned_by(plugin::lint_context& found);

}  // namespace eddy::app
