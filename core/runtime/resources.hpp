#pragma once

#include "core/plugin/plan.hpp"

namespace eddy::plugin {

/// Returns the resource whose label is `reference`. Returns null after reporting an error.
template <class Kind>
const plan<Kind>* find_resource(const config::node& reference, const config::context& ctx);

}  // namespace eddy::plugin
