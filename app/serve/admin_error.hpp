#pragma once

#include <stdexcept>
#include <string>

namespace eddy::app {

/// Why a command on a pipeline was not carried out, with the status for the admin API.
struct refusal : std::runtime_error {
  static constexpr unsigned bad_request = 400;
  static constexpr unsigned unknown = 404;
  /// The pipeline is not in the state that the command needs.
  static constexpr unsigned conflict = 409;
  static constexpr unsigned too_large = 413;
  /// The config is at fault, or what it depends on.
  static constexpr unsigned unfit = 422;
  static constexpr unsigned shutting_down = 503;

  refusal(unsigned code, const std::string& reason) : std::runtime_error{reason}, status{code} {}

  unsigned status;
};

}  // namespace eddy::app
