#pragma once

#include "core/plugin/http_route.hpp"

namespace eddy::app {

/// The base of the routes that eddy makes for itself. They take any method, and have no options.
struct plain_route : plugin::http_route {
  explicit plain_route(path_pattern pattern) {
    path = std::move(pattern);
    allowed_verbs = {"*"};
  }

  std::vector<std::string> credential_names() const override { return {}; }
  std::optional<http_response> preflight(const exchange& /*call*/) const override { return {}; }
  void decorate(const http_request& /*request*/, http_response& /*response*/) const override {}
  bool render_reads_body() const override { return false; }

  result<http_response> render(response answer) const override {
    return http_response{answer.status, std::move(answer.headers), answer.messages.front().body()};
  }
};

}  // namespace eddy::app
