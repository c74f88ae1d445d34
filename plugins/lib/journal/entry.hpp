#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/message/delivery.hpp"

/// A batch as the journal stores it. docs/journal.md has the layout, which belongs to the version
/// of the journal's format.
namespace eddy::journal {

/// The bodies must be whole. Credentials are left out: see `callers::recorded_request`.
std::string encode(const delivery& job, bool keep_target);

struct decoded {
  batch messages;
  /// Whether they came from an input that has an order.
  bool ordered = false;
};

/// Gives `origin` the ID and the request of the first message. Throws std::invalid_argument if
/// `content` is damaged.
decoded decode(std::string_view content, const std::shared_ptr<exchange>& origin);

}  // namespace eddy::journal
