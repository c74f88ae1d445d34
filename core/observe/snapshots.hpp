#pragma once

#include <memory>
#include <span>

#include "core/observe/recording.hpp"

namespace eddy::observe {

/// Copies the messages of one recording, within its limits.
///
/// It copies bodies instead of sharing them. A shared body would stay charged to its pipeline's
/// memory budget, so that a slow subscriber could make eddy refuse requests.
class snapshot_taker {
 public:
  explicit snapshot_taker(content_limits limits) : limits_{limits} {}

  bool keeps_content() const { return limits_.messages != 0; }

  batch_snapshot take(std::span<const message* const> messages);
  body_snapshot take(const payload& body);

 private:
  body_snapshot take_body(const message& one);
  bool charge(std::size_t bytes);

  content_limits limits_;
  std::size_t used_ = 0;
  /// The bodies that were kept last, the newest first. Most steps leave a body unchanged.
  std::vector<std::shared_ptr<const payload>> recent_;
};

}  // namespace eddy::observe
