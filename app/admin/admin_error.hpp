#pragma once

#include <stdexcept>
#include <string>

namespace eddy::app {

/// Thrown when a call of the admin API is rejected. Carries the HTTP status.
struct admin_error : std::runtime_error {
  static constexpr unsigned bad_request = 400;
  static constexpr unsigned not_found = 404;
  /// The pipeline or entry is not in the state that the command needs.
  static constexpr unsigned conflict = 409;
  static constexpr unsigned too_large = 413;
  /// The config is invalid, or something that it depends on is unavailable.
  static constexpr unsigned unprocessable = 422;
  static constexpr unsigned busy = 429;
  static constexpr unsigned bad_gateway = 502;
  static constexpr unsigned shutting_down = 503;

  admin_error(unsigned code, const std::string& reason)
      : std::runtime_error{reason}, status{code} {}

  unsigned status;
};

}  // namespace eddy::app
