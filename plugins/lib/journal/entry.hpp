#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/message/delivery.hpp"
#include "plugins/lib/journal/lane_policy.hpp"

/// Encodes a batch as a journal entry. docs/journal.md describes the layout. Changing the layout
/// needs a new version of the journal's format.
namespace eddy::journal {

/// Encodes the messages, whose bodies must not be streams. Omits credentials: see
/// `callers::recorded_request`. A result that is longer than `limit` may be incomplete.
std::string encode(const batch& messages, const stored_order& order, bool keep_target,
                   std::size_t limit = SIZE_MAX);

struct decoded {
  batch messages;
  stored_order order;
};

/// Decodes an entry, and sets the ID and request of `origin` from the first message. Throws
/// std::invalid_argument if `content` is damaged.
decoded decode(std::string_view content, const std::shared_ptr<exchange>& origin);

}  // namespace eddy::journal
