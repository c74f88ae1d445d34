#pragma once

#include <functional>

#include "core/async/future.hpp"
#include "core/message/delivery.hpp"
#include "core/plugin/host.hpp"

namespace eddy::content {

/// Converts one message, and appends the results to the batch. It may run on any thread.
using conversion = std::function<result<void>(const message&, batch&)>;

/// Replaces each message with the results of `convert`, on a worker if the work is `heavy`. If
/// `convert` fails, the message stays unchanged and is marked as errored.
future<result<void>> convert_each(delivery& job, const plugin::host& here, bool heavy,
                                  conversion convert);

/// Returns `cause`, changed not to blame the caller if the body of `source` came from a service.
error attribute_fault(error cause, const message& source);

}  // namespace eddy::content
