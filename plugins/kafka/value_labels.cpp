#include "plugins/kafka/value_labels.hpp"

#include "core/multipart_syntax.hpp"
#include "core/text.hpp"

namespace eddy::kafka {
namespace {

bool starts_as_gzip_or_zlib(std::string_view bytes) {
  if (bytes.starts_with("\x1f\x8b")) return true;
  if (bytes.size() < 2) return false;
  // RFC 1950: the method is 8, the window is at most 32 KiB, and the two bytes divide by 31.
  const unsigned method = static_cast<unsigned char>(bytes[0]);
  return (method & 0x8fU) == 8 && (method << 8U | static_cast<unsigned char>(bytes[1])) % 31 == 0 &&
         !is_utf8(bytes);
}

/// Bytes that start rightly and are damaged later keep their coding, so that reading them fails.
bool lacks_coding(std::string_view bytes, std::string_view codings) {
  const auto outermost = ascii_lower(trim(codings.substr(codings.rfind(',') + 1)));
  if (outermost == "gzip" || outermost == "x-gzip" || outermost == "deflate")
    return !starts_as_gzip_or_zlib(bytes);
  if (outermost == "zstd")
    return !bytes.starts_with("\x28\xb5\x2f\xfd") && bytes.find("\x2a\x4d\x18") != 1;
  // Brotli has no signature, but what it makes is not text.
  return outermost == "br" && is_utf8(bytes);
}

bool lacks_parts(std::string_view bytes, std::string_view type) {
  constexpr std::string_view prefix = "multipart/";
  if (!equal_ignoring_case(type.substr(0, prefix.size()), prefix)) return false;
  const auto boundary = multipart::parameter(type, "boundary").value_or("");
  return boundary.empty() || !multipart::find_delimiter(bytes, "--" + boundary, 0);
}

}  // namespace

void drop_stale_labels(payload& body) {
  if (lacks_coding(body.bytes, body.content_encoding)) body.content_encoding.clear();
  const bool plain =
      body.content_encoding.empty() || equal_ignoring_case(body.content_encoding, "identity");
  if (plain && lacks_parts(body.bytes, body.content_type)) body.content_type.clear();
}

}  // namespace eddy::kafka
