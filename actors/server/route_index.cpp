#include "actors/server/route_index.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "core/base/text.hpp"
#include "core/http/host_name.hpp"

namespace eddy::actors {
namespace {

/// A CORS preflight only names the headers that the request will carry.
bool announces_header(const http_request& request, std::string_view name) {
  if (request.method != "OPTIONS") return false;
  const auto names = request.headers.find("Access-Control-Request-Headers");
  return names && std::ranges::any_of(split_list(*names, ','),
                                      [&](std::string_view one) { return same_header(one, name); });
}

bool carries_header(const http_request& request, std::string_view name, std::string_view content) {
  for (const auto& field : request.headers) {
    if (same_header(field.name, name) && (content == "*" || field.value == content)) return true;
  }
  return announces_header(request, name);
}

/// Returns each route's place in the order of specificity.
std::vector<std::uint32_t> precedence_of(std::span<const plugin::route_match* const> routes) {
  // Patterns of equal rank keep the config's order. Methods and headers decide only within a shape.
  std::unordered_map<std::string_view, std::size_t> first_of_shape;
  const auto key_of = [&](std::size_t i) {
    const auto& route = *routes[i];
    return std::tuple{
        route.path.rank(),
        first_of_shape.try_emplace(route.path.shape(), i).first->second,
        route.allows("*"),
        -std::ssize(route.required_headers),
        std::ranges::count(route.required_headers, "*", &named_values::value_type::second),
        i};
  };
  std::vector<decltype(key_of(0))> keys;
  keys.reserve(routes.size());
  for (std::size_t i = 0; i < routes.size(); ++i) keys.push_back(key_of(i));
  std::ranges::sort(keys);
  std::vector<std::uint32_t> places(routes.size());
  for (std::uint32_t place = 0; const auto& key : keys) places[std::get<5>(key)] = place++;
  return places;
}

/// Returns a key that is the same for segments that differ only in letter case. Unicode folds the
/// Kelvin sign to `k` and the long s to `s`. No other character folds to ASCII, so the others can
/// be left out.
const std::string& segment_key(std::string_view segment, std::string& key) {
  key.clear();
  for (; !segment.empty(); segment.remove_prefix(1)) {
    if (static_cast<unsigned char>(segment.front()) < 0x80) {
      key += ascii_lower(segment.front());
    } else if (segment.starts_with("\u212A")) {
      key += 'k';
    } else if (segment.starts_with("\u017F")) {
      key += 's';
    }
  }
  return key;
}

const std::string& header_key(std::string_view name, std::string_view content, std::string& key) {
  key.clear();
  for (const char c : name) key += c == '_' ? '-' : ascii_lower(c);
  return key.append(":").append(content);
}

}  // namespace

route_index::route_index(std::vector<const plugin::route_match*> routes)
    : routes_{std::move(routes)}, precedence_{precedence_of(routes_)} {
  for (std::uint32_t position = 0; position < routes_.size(); ++position) {
    const auto& hosts = routes_[position]->hosts;
    if (hosts.empty()) insert(any_host_, position);
    for (const auto& host : hosts) {
      longest_host_ = std::max(longest_host_, host.size());
      insert(by_host_[host.substr(host.starts_with('*') ? 1 : 0)], position);
    }
  }
}

void route_index::insert(node& root, std::uint32_t position) {
  const auto& route = *routes_[position];
  const auto outline = route.path.segments();
  std::string key;
  auto* reached = &root;
  for (const auto& segment : outline.segments) {
    // Most nodes have one child, and a table would start with room for thirteen.
    if (segment && reached->by_segment.empty()) reached->by_segment.reserve(1);
    auto& next = segment ? reached->by_segment[segment_key(*segment, key)] : reached->any_segment;
    if (!next) next = std::make_unique<node>();
    reached = next.get();
  }
  auto& into = outline.open_ended ? reached->open_ended : reached->ending;
  if (!into) into = std::make_unique<bucket>();
  const auto keyed = std::ranges::find_if(route.required_headers,
                                          [](const auto& field) { return field.second != "*"; });
  if (keyed == route.required_headers.end()) {
    into->unkeyed.push_back(position);
  } else {
    into->by_header.emplace(header_key(keyed->first, keyed->second, key), position);
  }
}

std::span<const route_index::candidate> route_index::candidates(std::string_view path,
                                                                const http_request& request,
                                                                lookup& state) const {
  state.found.clear();
  if (!path.empty() && !path.starts_with('/')) return {};
  if (!by_host_.empty()) visit_hosts(path, request, state);
  state.host_rank = std::numeric_limits<std::uint32_t>::max();
  visit(any_host_, path, request, state);
  if (state.found.size() > 1) {
    std::ranges::sort(state.found);
    state.found.erase(std::ranges::unique(state.found).begin(), state.found.end());
  }
  return state.found;
}

void route_index::visit_hosts(std::string_view path, const http_request& request,
                              lookup& state) const {
  const auto name = host_name_of(request.headers.find("Host").value_or(""));
  for (std::size_t start = 0; start < name.size(); start = name.find('.', start + 1)) {
    if (name.size() - start > longest_host_) continue;
    state.key.assign(name.substr(start));
    for (auto& c : state.key) c = ascii_lower(c);
    const auto tree = by_host_.find(state.key);
    if (tree == by_host_.end()) continue;
    state.host_rank = static_cast<std::uint32_t>(start);
    visit(tree->second, path, request, state);
  }
}

void route_index::visit(const node& here, std::string_view rest, const http_request& request,
                        lookup& state) const {
  if (here.open_ended) collect(*here.open_ended, request, state);
  // A loose match ignores a trailing slash.
  if (rest.size() <= 1 && here.ending) collect(*here.ending, request, state);
  if (rest.empty()) return;
  rest.remove_prefix(1);
  const auto segment = take_front(rest, rest.find('/'));
  if (!here.by_segment.empty()) {
    const auto next = here.by_segment.find(segment_key(segment, state.key));
    if (next != here.by_segment.end()) visit(*next->second, rest, request, state);
  }
  if (here.any_segment) visit(*here.any_segment, rest, request, state);
}

void route_index::collect(const bucket& routes, const http_request& request, lookup& state) const {
  const auto consider = [&](std::uint32_t position) {
    for (const auto& [name, content] : routes_[position]->required_headers) {
      if (!carries_header(request, name, content)) return;
    }
    state.found.push_back({state.host_rank, precedence_[position], position});
  };
  std::ranges::for_each(routes.unkeyed, consider);
  if (routes.by_header.empty()) return;
  if (request.method == "OPTIONS") {
    for (const auto& keyed : routes.by_header) consider(keyed.second);
    return;
  }
  for (const auto& field : request.headers) {
    const auto [first, last] =
        routes.by_header.equal_range(header_key(field.name, field.value, state.key));
    for (auto each = first; each != last; ++each) consider(each->second);
  }
}

}  // namespace eddy::actors
