#pragma once

#include <functional>

#include "core/async/future.hpp"
#include "core/message/delivery.hpp"
#include "core/plugin/host.hpp"

namespace eddy::content {

/// Appends what a message becomes to a batch. It may run on any thread.
using conversion = std::function<result<void>(const message&, batch&)>;

/// Puts what `convert` makes of each message in its place, on a worker if the work is `heavy`.
/// A message that it fails on stays as it was, and is flagged.
future<result<void>> convert_each(delivery& job, const plugin::host& here, bool heavy,
                                  conversion convert);

/// A body that a service sent is not the caller's fault.
error blamed(error cause, const message& culprit);

}  // namespace eddy::content
