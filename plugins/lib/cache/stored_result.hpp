#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/message/message.hpp"

/// How `cached` stores what its processors made: the bodies, and what they changed in the metadata.
namespace eddy::caching {

struct cached_result {
  batch messages;
  /// The response that the processors set, if they set one.
  std::optional<batch> response;
};

/// `before` is the metadata that the processors were given, whose `written` was empty. Nothing if
/// the changes hold a credential, which no other caller may get.
std::optional<std::string> encode_result(const batch& messages, const batch* response,
                                         const metadata& before);

/// Copies of `subject`, with the stored bodies and changes.
result<cached_result> decode_result(std::string_view stored, const message& subject);

}  // namespace eddy::caching
