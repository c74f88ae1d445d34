#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "core/http/header_block.hpp"
#include "core/message/payload.hpp"

namespace eddy {

/// A complete response. Its headers include no framing or hop-by-hop fields.
struct http_response {
  unsigned status = 200;
  header_block headers;
  std::shared_ptr<const payload> body;
  /// In a response to HEAD or a 304, the length of the body that was left out.
  std::optional<std::uint64_t> omitted_length;
};

}  // namespace eddy
