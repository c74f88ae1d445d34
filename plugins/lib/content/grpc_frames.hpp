#pragma once

#include <memory>
#include <string_view>

#include "core/message/payload.hpp"

namespace eddy::content {

/// Reads the messages of a gRPC body, each of which follows a flag and its length.
class grpc_frames {
 public:
  grpc_frames(std::string_view body, memory_account account) : rest_{body}, account_{account} {}

  bool done() const { return rest_.empty(); }

  /// Returns the next message, which is valid until the next call. Compressed messages may expand
  /// to `limits.max_body_bytes` together.
  result<std::string_view> next();

 private:
  result<std::string_view> expand(std::string_view bytes);

  std::string_view rest_;
  memory_account account_;
  std::shared_ptr<const payload> expanded_;
  std::size_t expanded_bytes_ = 0;
};

}  // namespace eddy::content
