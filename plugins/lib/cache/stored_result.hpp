#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/message/message.hpp"

/// The format in which `cached` stores its processors' result: the bodies and the metadata changes.
namespace eddy::caching {

struct cached_result {
  batch messages;
  /// The response that the processors set, if they set one.
  std::optional<batch> response;
};

/// Encodes a result. `before` is the metadata that the processors received, with `written` empty.
/// Returns nothing if the changes contain a credential, which must not reach another caller.
std::optional<std::string> encode_result(const batch& messages, const batch* response,
                                         const metadata& before);

/// Returns copies of `subject` with the stored bodies and metadata changes applied. Fails if
/// `stored` is not in this format.
result<cached_result> decode_result(std::string_view stored, const message& subject);

}  // namespace eddy::caching
