#pragma once

#include <cstddef>

#include "core/base/usage_counter.hpp"
#include "core/message/message.hpp"
#include "formats/records.hpp"

namespace eddy::content {

/// Makes messages out of one, within the limits on bodies.
///
/// A few bytes can stand for very many messages, so what each takes in memory besides its body
/// counts towards `limits.max_buffered_bytes` too, until the request ends.
class split_builder {
 public:
  split_builder(const message& parent, batch& out);

  result<void> add(formats::record piece);

  /// Call once they are all made.
  void keep();

 private:
  const message& parent_;
  batch& out_;
  usage_counter::reservation memory_;
  std::size_t body_bytes_ = 0;
  std::size_t all_bytes_ = 0;
};

}  // namespace eddy::content
