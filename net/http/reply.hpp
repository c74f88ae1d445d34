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

/// Returns what `make_reply` would, but logs nothing and does not wait. The response must have one
/// message, and `format` must not read its body.
http_response preview_reply(outcome&& ended, const plugin::renderer& format, const exchange& call);

}  // namespace eddy::net
