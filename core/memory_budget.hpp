#pragma once

#include <cstddef>

#include "core/error.hpp"
#include "core/limits.hpp"

namespace eddy {

class metadata;

/// For one parse or one mapping.
std::size_t most_value_memory(const limits& bounds);

/// How far parsed values may take the count of all that is in memory.
std::size_t ceiling_with_values(const limits& bounds);

/// How much of a body that is unpacked from a message is accepted although the budget is spent.
///
/// Parsed values may fill the budget without being refused. If that failed a message that nobody
/// waits for, it would be set aside, or tried again for ever where the values are its own.
std::size_t room_to_unpack(const metadata& subject);

/// Whether a failure comes of `limits.max_buffered_bytes`, and so says nothing of the content.
bool is_lack_of_memory(const error& cause);

}  // namespace eddy
