#pragma once

#include "actors/pipeline.hpp"

namespace eddy::actors {

/// Whether it stores messages, so that its work can outlast the process.
bool has_backlog(pipeline& running);

}  // namespace eddy::actors
