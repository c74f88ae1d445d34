#include "plugins/lib/content/grpc_frames.hpp"

#include "core/base/text.hpp"
#include "core/encoding/big_endian.hpp"
#include "core/encoding/content_coding.hpp"

namespace eddy::content {

result<std::string_view> grpc_frames::next() {
  constexpr std::size_t prefix_size = 5;
  const auto prefix = take_front(rest_, prefix_size);
  if (prefix.size() < prefix_size || (prefix[0] != 0 && prefix[0] != 1)) {
    return fail(fault::invalid, "expected a gRPC message, which starts with a flag and a length");
  }
  const auto size = from_big_endian32(prefix.substr(1));
  if (size > rest_.size()) return fail(fault::invalid, "a gRPC message is cut off");
  const auto bytes = take_front(rest_, size);
  return prefix[0] == 0 ? bytes : expand(bytes);
}

result<std::string_view> grpc_frames::expand(std::string_view bytes) {
  payload_builder plain{account_};
  const auto append = [&](std::string_view piece) -> result<void> {
    expanded_bytes_ += piece.size();
    if (expanded_bytes_ <= account_.policy().limits.max_body_bytes) return plain.append(piece);
    return fail(fault::too_large, "the gRPC messages expand beyond limits.max_body_bytes");
  };
  // The first bytes tell gzip from deflate, so a body can be read without its `grpc-encoding`.
  const auto format = content_coding::detect_format(compression::gzip, bytes);
  const auto expanded =
      decompress(format, bytes, {[&](std::size_t size) { return plain.reserve(size); }, append});
  if (!expanded) return fail(expanded.error());
  expanded_ = plain.finish();
  return expanded_->bytes;
}

}  // namespace eddy::content
