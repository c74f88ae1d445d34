#pragma once

#include <optional>

#include "actors/server/route_table.hpp"
#include "core/http/http_response.hpp"
#include "core/message/delivery.hpp"

/// What a caller is told.
namespace eddy::actors {

/// The answer of a service endpoint, the router or the route's guards, if one of them has it.
std::optional<http_response> answer_without_pipeline(const route_table::destination& found,
                                                     const exchange& call);

/// The refusal of a route that looks at the body, if it has one. Leaves `body` whole.
future<std::optional<http_response>> check_body(std::shared_ptr<const payload>& body,
                                                const plugin::http_route& route, exchange& call,
                                                const plugin::host& input);

/// Success only if every output has the message.
future<http_response> reply_to(outcome&& ended, const plugin::http_route& route,
                               const exchange& call, const plugin::host& input);

}  // namespace eddy::actors
