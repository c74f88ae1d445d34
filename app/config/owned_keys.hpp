#pragma once

#include "core/message/owned_keys.hpp"
#include "core/plugin/lint.hpp"

namespace eddy::app {

/// Returns the metadata keys that the pipeline sets, which callers therefore cannot supply. Warns
/// where a mapping reads such a key as if it came from the caller.
owned_keys keys_owned_by(plugin::lint_context& found);

}  // namespace eddy::app
