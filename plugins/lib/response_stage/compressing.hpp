#pragma once

#include <optional>
#include <string_view>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/encoding/decompression.hpp"
#include "core/message/delivery.hpp"

namespace eddy::response_stage {

struct coding {
  std::string_view name;
  compression algorithm;
};

/// Returns the coding that the caller's Accept-Encoding rates highest, and among equals the one
/// that costs least. Returns nothing if the caller takes none.
std::optional<coding> negotiate(const header_block& request_headers);

/// Compresses the response, if its caller accepts that and it is worth doing.
future<void> compress(response& answer, const exchange& origin, scheduler& loop);

/// Returns a stream of the body without its Content-Encoding.
result<std::shared_ptr<const payload>> decoding(std::shared_ptr<const payload> body);

}  // namespace eddy::response_stage
