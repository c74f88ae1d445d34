#pragma once

#include <memory>

#include "core/message/body_stream.hpp"

namespace eddy::wrappers {

/// Lets others look on while one reader streams a body. They never slow that reader down.
class tee {
 public:
  explicit tee(const std::shared_ptr<const payload>& streamed);

  /// Stands in for the original body, and sets the pace.
  const std::shared_ptr<const payload>& lead() const { return lead_; }

  /// A body that gets each piece as the lead does. Nothing is kept for it, so it fails unless its
  /// reader is already waiting for each one. It also fails if the lead is not read to its end.
  std::shared_ptr<const payload> add_follower();

  static bool is_follower(const payload& body);

 private:
  class follower;
  class leader;

  std::shared_ptr<leader> stream_;
  std::shared_ptr<const payload> lead_;
};

}  // namespace eddy::wrappers
