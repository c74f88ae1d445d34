#include "core/http/path_readings.hpp"

#include <algorithm>
#include <functional>

#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"

namespace eddy {
namespace {

std::string_view without_query(std::string_view target) {
  return target.substr(0, target.find('?'));
}

/// Rebuilds a path with single slashes and no `;parameters`, applying `convert` to each segment.
template <class Convert>
std::string rejoin_segments(std::string_view path, Convert convert) {
  std::string joined;
  while (!path.empty()) {
    const auto segment = take_front(path, path.find('/'));
    joined += convert(segment.substr(0, segment.find(';')));
    if (!take_front(path, 1).empty() && !joined.ends_with('/')) joined += '/';
  }
  return joined;
}

std::string decode_segment(std::string_view segment) {
  return percent_decode(segment).value_or(std::string{segment});
}

/// Whether the path has the percent escape with the two hex digits in `code`.
bool has_escape(std::string_view path, std::string_view code) {
  for (auto at = path.find('%'); at != std::string_view::npos; at = path.find('%', at + 1)) {
    if (equal_ignoring_case(path.substr(at + 1, 2), code)) return true;
  }
  return false;
}

}  // namespace

std::optional<std::string> path_with_encoded_slashes(std::string_view target) {
  const auto path = without_query(target);
  if (!has_escape(path, "2F")) return std::nullopt;
  return rejoin_segments(path, [](std::string_view segment) {
    auto decoded = decode_segment(segment);
    std::ranges::replace(decoded, '/', encoded_slash);
    return decoded;
  });
}

std::vector<std::string> lenient_paths(std::string_view target) {
  const auto path = without_query(target);
  const bool ambiguous = has_escape(path, "5C") || has_escape(path, "3B") ||
                         (has_escape(path, "2F") && path.find(';') != std::string_view::npos);
  if (!ambiguous) return {};
  std::vector<std::string> readings;
  for (auto decoded : {decode_segment(path), rejoin_segments(path, decode_segment)}) {
    readings.push_back(rejoin_segments(decoded, std::identity{}));
    std::ranges::replace(decoded, '\\', '/');
    readings.push_back(rejoin_segments(decoded, std::identity{}));
  }
  return readings;
}

}  // namespace eddy
