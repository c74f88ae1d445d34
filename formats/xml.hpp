#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/value/value.hpp"

/// Converts between XML and values.
namespace eddy::xml {

inline constexpr std::string_view declaration = R"(<?xml version="1.0" encoding="UTF-8"?>)";

/// Escapes text for an element, or for an attribute in either kind of quotes. A character that XML
/// 1.0 cannot hold, such as a control character, is written as spreadsheets write it: `_x001B_`.
std::string escape(std::string_view text);

/// Returns a valid name without a prefix: `sum(cents)` gives `sum_cents_`, and `2024` gives
/// `_2024`.
std::string element_name(std::string_view key);

/// Writes any value as one element named `root`, without a declaration. An object's members are
/// elements named for their keys, an array's items are `item` elements, and null is an empty
/// element.
std::string write(const value& content, std::string_view root);

// `parse` and `format` follow Bloblang's convention. A key that starts with `-` is an attribute,
// `#text` is the text of an element that has attributes or children, and an array is a repeated
// element.

/// Reads the first element into an object with one member. Namespace prefixes are dropped, unless
/// names would then collide. A document that declares entities is refused, so nothing is fetched
/// or expanded. A declared encoding applies unless the text is UTF-8 already.
/// With `cast`, numbers and booleans get their types. A failure is `fault::invalid`.
result<value> parse(std::string_view text, std::size_t max_depth, bool cast = false);

/// Writes an object. Unless it has just one member, the root is `doc`. With an `indent`, each
/// element is on a line of its own. Fails with `fault::too_large` past `max_bytes`.
result<std::string> format(const value& object, std::optional<std::string_view> indent,
                           std::size_t max_bytes);

/// Whether the text is well-formed. Unlike for `parse`, it may declare entities.
bool is_document(std::string_view text);

}  // namespace eddy::xml
