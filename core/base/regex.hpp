#pragma once

#include <string_view>
#include <utility>

#include <re2/re2.h>

/// RE2 for `std::string_view`. Its newer versions take Abseil's view, which does not convert.
namespace eddy {

inline re2::StringPiece piece_of(std::string_view text) { return {text.data(), text.size()}; }

template <class... Groups>
bool full_match(std::string_view text, const RE2& regex, Groups&&... groups) {
  return RE2::FullMatch(piece_of(text), regex, std::forward<Groups>(groups)...);
}

template <class... Groups>
bool partial_match(std::string_view text, const RE2& regex, Groups&&... groups) {
  return RE2::PartialMatch(piece_of(text), regex, std::forward<Groups>(groups)...);
}

}  // namespace eddy
