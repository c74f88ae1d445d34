#include "app/replay/learned_masks.hpp"

#include <algorithm>

#include "plugins/lib/compare/field_name.hpp"

namespace eddy::app {
namespace {

bool has_field(const std::set<std::string>& paths, std::string_view name,
               const std::optional<std::string>& path) {
  const auto own = compare::normal_path(name);
  if (!path) {
    return std::ranges::any_of(
        paths, [&](const std::string& one) { return one == own || one.ends_with('.' + own); });
  }
  // A name that is hidden at the top is hidden at any depth, as in `redact.fields`.
  const bool is_word = !own.empty() && own != "*";
  return (is_word && paths.contains(own)) || paths.contains(compare::normal_path(*path));
}

}  // namespace

void learned_masks::apply(const std::string& endpoint, const compare::reply& recorded,
                          redaction::rules& rules) {
  constexpr std::size_t max_at_endpoint = 200;
  constexpr std::size_t max_in_all = 50'000;
  const auto known = by_endpoint_.find(endpoint);
  auto paths = known != by_endpoint_.end() ? known->second : std::set<std::string>{};
  for (const auto& field : recorded.hidden) {
    // The first step is `body`, `headers` or `trailers`.
    const auto dot = field.find('.');
    const auto [path, is_new] = paths.insert(dot == std::string::npos ? "" : field.substr(dot + 1));
    if (!is_new || paths.size() > max_at_endpoint || count_ == max_in_all) continue;
    by_endpoint_[endpoint].insert(*path);
    ++count_;
  }
  rules.also_lists = nullptr;
  if (paths.empty()) return;
  rules.also_lists = [all = std::move(paths)](std::string_view name, const auto& path) {
    return has_field(all, name, path);
  };
}

}  // namespace eddy::app
