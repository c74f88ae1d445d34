#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/value/value.hpp"

/// YAML as data, typed and laid out as Bento does it. Configs are read by `core/config`.
namespace eddy::yaml {

/// Parses exactly one document, applying aliases and merge keys. Keys become strings. Aliases may
/// expand to a hundred times the text's size. A failure is `fault::invalid`, and names the line.
result<value> parse(std::string_view text, std::size_t max_depth);

/// Writes block style, indented by four. Fails with `fault::too_large` past `max_bytes`.
result<std::string> write(const value& document, std::size_t max_bytes);

}  // namespace eddy::yaml
