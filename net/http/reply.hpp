#pragma once

#include "core/async/future.hpp"
#include "core/plugin/host.hpp"
#include "core/plugin/renderer.hpp"

namespace eddy::net {

/// Decides what a caller is told about a delivery, whether it asked over HTTP or over Kafka.
///
/// The status is a success only if every output has the message. Failures are logged for `input`.
future<http_response> make_reply(outcome&& ended, const plugin::renderer& format,
                                 const exchange& call, const plugin::host& input);

}  // namespace eddy::net
