#include "plugins/lib/compare/field_name.hpp"

#include <algorithm>

#include <boost/algorithm/string/erase.hpp>

#include "core/base/text.hpp"
#include "plugins/lib/archive/endpoint_names.hpp"

namespace eddy::compare {

bool is_id_key(std::string_view key) {
  // A field's name, such as `sha256_sum` or `@type`, can pass for an ID in a path.
  const auto digits = static_cast<std::size_t>(std::ranges::count_if(key, is_digit));
  return archive::looks_like_id(key) && (digits >= 4 || digits == key.size());
}

std::string normal_path(std::string_view path) {
  const auto plain = boost::erase_all_copy(ascii_lower(path), "[]");
  std::string normal;
  for (const auto step : split_list(plain, '.')) {
    normal.append(normal.empty() ? "" : ".").append(is_id_key(step) ? "*" : step);
  }
  return normal;
}

std::string last_step(std::string_view path) {
  constexpr std::size_t longest = 64;
  const auto normal = normal_path(path);
  return normal.substr(normal.rfind('.') + 1, longest);
}

}  // namespace eddy::compare
