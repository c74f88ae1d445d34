#include "plugins/lib/tap/decoding.hpp"

#include "core/encoding/content_coding.hpp"

namespace eddy::tap {

std::optional<decoded_prefix> decode_prefix(std::string_view encoding, std::string_view encoded,
                                            std::size_t keep, std::uint64_t max_size) {
  if (!content_coding::is_known(encoding)) return std::nullopt;
  decoded_prefix made;
  const auto admit = [max_size](std::uint64_t size) -> result<void> {
    if (size <= max_size) return {};
    return fail(fault::too_large, "the body is too large to count");
  };
  const auto append = [&](std::string_view piece) {
    made.bytes += piece.substr(0, keep - made.bytes.size());
    return admit(made.size += piece.size());
  };
  made.complete = content_coding::decode(encoding, encoded, max_size, {admit, append}).has_value();
  return made;
}

}  // namespace eddy::tap
