#include "core/runtime/component_index.hpp"

#include <set>

#include <fmt/ranges.h>

#include "core/crypto/hashing.hpp"
#include "core/encoding/hex.hpp"

namespace eddy::plugin {
namespace {

std::string short_digest(std::string_view text) {
  constexpr std::size_t bytes = 8;
  return hex_encode(crypto::fingerprint{text}.bytes().substr(0, bytes));
}

bool is_within(const std::string& path, const std::string& outer) {
  return path.starts_with(outer) && (path.size() == outer.size() || path[outer.size()] == '.');
}

}  // namespace

void component_index::add(const identity& id,
                          std::vector<std::shared_ptr<const provenance>> sources) {
  components_.try_emplace(id.name(), component{id, std::move(sources)});
}

const std::string& component_index::own_digest(component& one) {
  if (!one.own_digest.empty()) return one.own_digest;
  auto text = one.id.type;
  for (const auto& source : one.sources) {
    if (source) source->written.append_to(text);
  }
  return one.own_digest = short_digest(text);
}

const std::string& component_index::others_digest(component& one) {
  if (!one.others_digest.empty()) return one.others_digest;
  std::set<std::string> others;
  for (auto& [name, other] : components_) {
    // An edit of a component is also one of those around it.
    if (is_within(other.id.path, one.id.path) || is_within(one.id.path, other.id.path)) continue;
    others.insert(other.id.path + own_digest(other));
  }
  return one.others_digest = short_digest(fmt::to_string(fmt::join(others, " ")));
}

auto component_index::only_with(std::string_view digest) -> const component* {
  const component* found = nullptr;
  for (auto& [name, one] : components_) {
    if (own_digest(one) != digest) continue;
    if (found != nullptr) return nullptr;
    found = &one;
  }
  return found;
}

std::string component_index::fingerprint_of(const std::string& name) {
  const std::lock_guard lock{mutex_};
  const auto found = components_.find(name);
  if (found == components_.end() || !found->second.id.label.empty()) return {};
  auto& one = found->second;
  if (!one.fingerprint.empty()) return one.fingerprint;
  // If it has a twin, an edit could leave only the twin with its digest.
  const bool unique = only_with(own_digest(one)) != nullptr;
  return one.fingerprint = others_digest(one) + '-' + (unique ? own_digest(one) : "");
}

std::optional<std::string> component_index::find(const std::string& name,
                                                 std::string_view fingerprint) {
  const auto dash = fingerprint.find('-');
  if (dash == std::string_view::npos) return name;
  const std::lock_guard lock{mutex_};
  for (auto& [now, one] : components_) {
    // It may have got a label since.
    if (one.id.path == name && others_digest(one) == fingerprint.substr(0, dash)) return now;
  }
  const auto* moved = only_with(fingerprint.substr(dash + 1));
  return moved != nullptr ? std::optional{moved->id.name()} : std::nullopt;
}

}  // namespace eddy::plugin
