#pragma once

#include "core/observe/recording.hpp"
#include "core/value/value.hpp"

namespace eddy::app {

/// Returns a recording as the live feed shows it, with its credentials masked: an archive record,
/// and the steps. This takes too long for a shard.
value live_record_of(const observe::recording& source);

}  // namespace eddy::app
