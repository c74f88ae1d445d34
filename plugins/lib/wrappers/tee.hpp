#pragma once

#include <memory>

#include "core/message/body_stream.hpp"

namespace eddy::wrappers {

/// Copies a streamed body to followers while one lead reader consumes it. Followers never slow the
/// lead down.
class tee {
 public:
  explicit tee(const std::shared_ptr<const payload>& streamed);

  /// Returns the body to read in place of the original. Its reader sets the pace.
  const std::shared_ptr<const payload>& lead() const { return lead_; }

  /// Returns a body that gets each piece when the lead does. Nothing is buffered, so it fails if
  /// its reader is not waiting when a piece arrives. It also fails if the lead is not read to its
  /// end.
  std::shared_ptr<const payload> add_follower();

  static bool is_follower(const payload& body);

 private:
  class follower;
  class leader;

  std::shared_ptr<leader> stream_;
  std::shared_ptr<const payload> lead_;
};

}  // namespace eddy::wrappers
