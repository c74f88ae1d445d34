#pragma once

#include <optional>
#include <string>

#include "bloblang/config.hpp"
#include "core/message/message.hpp"

/// Evaluates what a component sends to its service about one message.
namespace eddy::evaluation {

/// Returns a message's key, or nothing if every query in `pattern` gave null or an empty string.
/// Messages that lack a key must not be taken for each other.
result<std::optional<std::string>> key_of(const bloblang::interpolation& pattern,
                                          const batch& messages, std::size_t index);

/// Returns the array that an `args_mapping` gives, or null if the field is not set.
result<value> arguments_of(const bloblang::mapping& args_mapping, const batch& messages,
                           std::size_t index);

}  // namespace eddy::evaluation
