#include "actors/server/final_response.hpp"

#include "net/http/reply.hpp"

namespace eddy::actors {

void finish_response(const plugin::http_route& route, const exchange& call,
                     const header_block& from_guards, http_response& response) {
  for (const auto& [name, text] : from_guards) response.headers.add_trusted(name, text);
  // The caller can find the record under this ID.
  if (call.tapped && !response.headers.find("X-Request-Id")) {
    response.headers.add_trusted("X-Request-Id", call.id.text());
  }
  route.decorate(*call.request, response);
}

void offer_preview(const plugin::http_route& route, exchange& call, header_block from_guards) {
  // The exchange owns this function, and keeps the route's pipeline alive.
  call.preview_response = [&route, &call, added = std::move(from_guards)](outcome&& ended) {
    auto response = net::preview_reply(std::move(ended), route, call);
    finish_response(route, call, added, response);
    return response;
  };
}

void offer_preview(exchange& call, http_response sent) {
  call.preview_response = [sent = std::move(sent)](outcome&& /*ended*/) { return sent; };
}

}  // namespace eddy::actors
