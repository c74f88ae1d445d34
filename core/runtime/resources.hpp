#pragma once

#include "core/plugin/plan.hpp"

namespace eddy::plugin {

/// The resource whose label is `reference`, or null after reporting why there is none to use.
template <class Kind>
const plan<Kind>* find_resource(const config::node& reference, const config::context& ctx);

}  // namespace eddy::plugin
