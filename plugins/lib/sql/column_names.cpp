#include "plugins/lib/sql/column_names.hpp"

#include <map>
#include <set>

#include "core/base/text.hpp"

namespace eddy::sql {

std::string normalized_name(std::string_view name) {
  auto key = ascii_lower(name);
  std::erase_if(key,
                [](char c) { return std::string_view{" \t\n_-"}.find(c) != std::string::npos; });
  return key;
}

void make_distinct(std::vector<std::string>& names) {
  std::set<std::string> taken;
  for (const auto& name : names) taken.insert(ascii_lower(name));
  std::map<std::string, std::size_t> uses;
  for (std::size_t i = 0; i < names.size(); ++i) {
    auto& name = names[i];
    const auto stem = name.empty() ? "column" : name;
    auto& count = uses[ascii_lower(name)];
    if (name.empty()) count = i;
    if (++count == 1 && !name.empty()) continue;
    while (!taken.insert(ascii_lower(name = stem + '_' + std::to_string(count))).second) ++count;
  }
}

void match_query_spelling(std::vector<std::string>& names, std::span<const std::string> wanted) {
  for (const auto& spelling : wanted) {
    const auto exact = [&](const auto& name) { return equal_ignoring_case(name, spelling); };
    const auto near = [&, key = normalized_name(spelling)](const auto& name) {
      return normalized_name(name) == key && std::ranges::find(wanted, name) == wanted.end();
    };
    auto found = std::ranges::find_if(names, exact);
    if (found == names.end() && std::ranges::count_if(names, near) == 1) {
      found = std::ranges::find_if(names, near);
    }
    if (found != names.end()) *found = spelling;
  }
}

}  // namespace eddy::sql
