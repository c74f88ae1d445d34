#include "actors/backlogs.hpp"

#include "actors/graph.hpp"

namespace eddy::actors {

bool has_backlog(pipeline& running) { return !running.actors().backlogs.empty(); }

}  // namespace eddy::actors
