#pragma once

#include <cstring>
#include <string_view>

namespace eddy::bloblang {

/// Like `text.find(wanted, from)`, which is quadratic at worst. A caller may have chosen both.
inline std::size_t find_text(std::string_view text, std::string_view wanted, std::size_t from = 0) {
  if (wanted.empty()) return from;
  const void* found = memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size());
  if (found == nullptr) return std::string_view::npos;
  return static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

}  // namespace eddy::bloblang
