#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/message/delivery.hpp"

/// Encodes a batch as a journal entry. docs/journal.md describes the layout. Changing the layout
/// needs a new version of the journal's format.
namespace eddy::journal {

/// Encodes the delivery's messages, whose bodies must not be streams. Omits credentials: see
/// `callers::recorded_request`. A result that is longer than `limit` may be incomplete.
std::string encode(const delivery& job, bool keep_target, std::size_t limit = SIZE_MAX);

struct decoded {
  batch messages;
  /// Whether the messages came from an input with an order, as opposed to an HTTP caller.
  bool ordered = false;
};

/// Decodes an entry, and sets the ID and request of `origin` from the first message. Throws
/// std::invalid_argument if `content` is damaged.
decoded decode(std::string_view content, const std::shared_ptr<exchange>& origin);

}  // namespace eddy::journal
