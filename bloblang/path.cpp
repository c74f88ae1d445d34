#include "bloblang/path.hpp"

#include <fmt/format.h>

#include "core/base/number_text.hpp"
#include "core/value/json.hpp"

namespace eddy::bloblang {
namespace {

/// Returns the index that `key` names, if `container` is an array that has that item.
std::optional<std::size_t> index_in(const value& container, std::string_view key) {
  const auto index = number_from<std::size_t>(key);
  return index && *index < container.items().size() ? index : std::nullopt;
}

std::optional<value> find_in_each(const value& array, path_view keys) {
  value::array found;
  for (const auto& item : array.items()) {
    if (auto one = find_at(item, keys)) found.push_back(std::move(*one));
  }
  if (found.empty()) return std::nullopt;
  return value{std::move(found)};
}

template <class Key>
fallible<void> set_under(value& container, Key key, path_view rest, value content) {
  auto child = container.take(key);
  auto done = set_at(child, rest, std::move(content));
  container.set(key, std::move(child));
  return done;
}

template <class Key>
void erase_under(value& container, Key key, path_view rest) {
  if (rest.empty()) {
    container.erase(key);
    return;
  }
  auto child = container.take(key);
  erase_at(child, rest);
  container.set(key, std::move(child));
}

}  // namespace

std::optional<path> split_path(std::string_view dotted) {
  path keys(1);
  for (std::size_t at = 0; at < dotted.size(); ++at) {
    const auto two = dotted.substr(at, 2);
    if (two == "~0" || two == "~1") {
      keys.back() += dotted[++at] == '0' ? '~' : '.';
    } else if (dotted[at] != '.') {
      keys.back() += dotted[at];
    } else if (keys.size() < json::depth_ceiling) {
      keys.emplace_back();
    } else {
      return std::nullopt;
    }
  }
  return keys;
}

fallible<std::shared_ptr<const void>> prepare_path(const value& argument) {
  auto keys = split_path(argument.text());
  if (!keys) return refusal("the path is deeper than limits.max_json_depth");
  return std::make_shared<path>(std::move(*keys));
}

std::optional<value> find_at(const value& document, path_view keys) {
  const value* place = &document;
  for (; !keys.empty(); keys = keys.subspan(1)) {
    if (!place->is_array()) {
      place = place->find(keys.front());
      if (place == nullptr) return std::nullopt;
    } else if (const auto index = index_in(*place, keys.front())) {
      place = &place->items()[*index];
    } else {
      return keys.front() == "*" ? find_in_each(*place, keys.subspan(1)) : std::nullopt;
    }
  }
  return *place;
}

fallible<void> set_at(value& document, path_view keys, value content) {
  if (keys.empty()) {
    document = std::move(content);
    return {};
  }
  const std::string_view key = keys.front();
  if (document.is_null()) document = value::object{};
  if (document.is_object()) return set_under(document, key, keys.subspan(1), std::move(content));
  if (!document.is_array()) {
    return refusal(fmt::format("it leads through a {} value", type_name(document)));
  }
  if (key == "-") document.push_back({});
  const auto index = key == "-" ? document.items().size() - 1 : index_in(document, key);
  if (!index) return refusal("it leads through an array that has no such index");
  return set_under(document, *index, keys.subspan(1), std::move(content));
}

void erase_at(value& document, path_view keys) {
  const std::string_view key = keys.front();
  if (document.find(key) != nullptr) {
    erase_under(document, key, keys.subspan(1));
  } else if (const auto index = index_in(document, key)) {
    erase_under(document, *index, keys.subspan(1));
  }
}

}  // namespace eddy::bloblang
