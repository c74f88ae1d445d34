#include "plugins/lib/kafka/content_headers.hpp"

#include "core/base/text.hpp"
#include "core/encoding/content_coding.hpp"
#include "core/http/multipart_syntax.hpp"

namespace eddy::kafka {
namespace {

/// Whether `text` decodes with `codings`. Trying is cheap, because compressed bytes are valid UTF-8
/// only rarely, and only when they are short.
bool decodes(std::string_view text, std::string_view codings) {
  constexpr std::size_t max_bytes = 16 * small_body_bytes;
  std::size_t decoded_bytes = 0;
  const auto admit = [](std::size_t size) -> result<void> {
    if (size <= max_bytes) return {};
    return fail(fault::too_large, "the trial is too long");
  };
  const auto count = [&](std::string_view piece) { return admit(decoded_bytes += piece.size()); };
  return content_coding::decode(codings, text, max_bytes, {admit, count}).has_value();
}

/// Whether the bytes are clearly not in these codings. Damaged data with the right magic number
/// keeps its coding, so that reading it fails.
bool lacks_coding(std::string_view bytes, std::string_view codings) {
  if (content_coding::is_identity(codings) || !content_coding::is_known(codings)) return false;
  if (is_utf8(bytes)) return !decodes(bytes, codings);
  // Some senders put zlib's format, which starts with 0x78, under the name of gzip.
  if (equal_ignoring_case(codings, "gzip"))
    return !bytes.starts_with("\x1f\x8b") && !bytes.starts_with('\x78');
  // The magic numbers of a zstd data frame and of a skippable frame.
  return equal_ignoring_case(codings, "zstd") && !bytes.starts_with("\x28\xb5\x2f\xfd") &&
         !bytes.substr(1).starts_with("\x2a\x4d\x18");
}

bool lacks_parts(std::string_view bytes, std::string_view type) {
  constexpr std::string_view prefix = "multipart/";
  if (!equal_ignoring_case(type.substr(0, prefix.size()), prefix)) return false;
  const auto boundary = multipart::parameter(type, "boundary").value_or("");
  return boundary.empty() || !multipart::find_delimiter(bytes, "--" + boundary, 0);
}

}  // namespace

void drop_stale_content_headers(payload& body) {
  if (lacks_coding(body.bytes, body.content_encoding)) body.content_encoding.clear();
  if (content_coding::is_identity(body.content_encoding) &&
      lacks_parts(body.bytes, body.content_type))
    body.content_type.clear();
}

}  // namespace eddy::kafka
